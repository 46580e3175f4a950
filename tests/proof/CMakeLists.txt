foreach(program ledger_kills ledger_hazards)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE ttmem_ledger ttmem_ledger_writer)
endforeach()

add_executable(faults faults.cpp)
target_link_libraries(faults PRIVATE Threads::Threads)
target_compile_options(faults PRIVATE -w)
