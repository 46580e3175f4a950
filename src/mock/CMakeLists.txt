ttmem_library(mock USES ttmem_base yaml-cpp EXCLUDE "^(compiler|shim)/")

add_executable(ttmem_mock_compiler compiler/main.cpp compiler/kernel_image.cpp)
target_include_directories(ttmem_mock_compiler PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_options(ttmem_mock_compiler PRIVATE -Wl,--as-needed)  # It starts hundreds of times in a job.
set_target_properties(ttmem_mock_compiler PROPERTIES OUTPUT_NAME mock-compiler
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ttmem)

add_library(ttmem_mock_shim MODULE shim/dispatch.cpp shim/grid.cpp shim/queues.cpp)
target_include_directories(ttmem_mock_shim PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ttmem_mock_shim PRIVATE ${CMAKE_DL_LIBS})
target_link_options(ttmem_mock_shim PRIVATE -Wl,--as-needed)
set_target_properties(ttmem_mock_shim PROPERTIES PREFIX "" OUTPUT_NAME mock-shim
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ttmem)

add_dependencies(ttmem_mock ttmem_mock_compiler ttmem_mock_shim)
