add_executable(example_report_c report.c)
add_executable(example_report_cpp report.cpp)
foreach(example example_report_c example_report_cpp)
  target_link_libraries(${example} PRIVATE tt_alloc_tracker)
  target_compile_options(${example} PRIVATE -g)  # So that reports can name its lines.
endforeach()

add_executable(example_query query.c)
target_link_libraries(example_query PRIVATE ttmem_query)
