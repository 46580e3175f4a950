# The wheel. Its programs are installed under the environment's own prefix, so that `ttmem` is the native
# executable and no Python stands between it and a job.
cmake_minimum_required(VERSION 3.22)
project(ttmem_wheel NONE)

set(TTMEM_BUILD "" CACHE PATH "A finished build to pack, in place of compiling")
if(NOT TTMEM_BUILD)
  set(TTMEM_BUILD ${PROJECT_BINARY_DIR}/native)
  add_subdirectory(.. ${TTMEM_BUILD})
endif()

foreach(component Programs Bundled)
  install(CODE "execute_process(COMMAND [[${CMAKE_COMMAND}]] --install [[${TTMEM_BUILD}]] --component ${component}
                                --prefix [[${SKBUILD_DATA_DIR}]] COMMAND_ERROR_IS_FATAL ANY)"
          COMPONENT Wheel)
endforeach()
install(FILES ttmem.pth DESTINATION . COMPONENT Wheel)
