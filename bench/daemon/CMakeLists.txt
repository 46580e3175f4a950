foreach(job daemon_job large_job)
  add_executable(${job} ${job}.cpp)
  target_link_libraries(${job} PRIVATE ttmem_ledger_writer)
endforeach()
