ttmem_library(mock USES ttmem_base yaml-cpp EXCLUDE "^compiler/")

add_executable(ttmem_mock_compiler compiler/main.cpp compiler/kernel_image.cpp)
target_include_directories(ttmem_mock_compiler PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_options(ttmem_mock_compiler PRIVATE -Wl,--as-needed)  # It starts hundreds of times in a job.
set_target_properties(ttmem_mock_compiler PROPERTIES OUTPUT_NAME mock-compiler
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/ttmem)
add_dependencies(ttmem_mock ttmem_mock_compiler)
