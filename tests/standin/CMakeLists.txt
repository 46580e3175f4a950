# Each variant is a libtt_metal.so in a folder of its own; LD_LIBRARY_PATH picks one for the job.
foreach(variant IN ITEMS whole no_kernels no_free foreign)
  add_library(standin_${variant} SHARED runtime.cpp)
  string(TOUPPER STANDIN_${variant} macro)
  target_compile_definitions(standin_${variant} PRIVATE ${macro})
  target_include_directories(standin_${variant} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(standin_${variant} PRIVATE -O0 -fsemantic-interposition)
  set_target_properties(standin_${variant} PROPERTIES OUTPUT_NAME tt_metal
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/standin/${variant})
endforeach()

add_library(standin_main OBJECT job.cpp)
target_compile_options(standin_main PRIVATE -O0 -g)

add_executable(standin_job)
target_link_libraries(standin_job PRIVATE standin_main standin_whole)
target_link_options(standin_job PRIVATE LINKER:--enable-new-dtags)
add_dependencies(standin_job standin_no_kernels standin_no_free standin_foreign)

add_executable(standin_job_linked)
target_link_options(standin_job_linked PRIVATE LINKER:--no-as-needed)
target_link_libraries(standin_job_linked PRIVATE standin_main tt_alloc_tracker standin_whole)
