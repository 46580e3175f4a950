# The writer goes into other people's jobs, so it is a library of its own that needs next to nothing.
file(GLOB writer_sources CONFIGURE_DEPENDS write/*.cpp)
add_library(ttmem_ledger_writer STATIC ${writer_sources})
target_include_directories(ttmem_ledger_writer PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ttmem_ledger_writer PUBLIC ttmem_command_line ttmem_family Threads::Threads)
ttmem_inline_across_files(ttmem_ledger_writer)
ttmem_compile_in_batches(ttmem_ledger_writer)

ttmem_library(ledger EXCLUDE "^write/" USES ttmem_base TEST_USES ttmem_ledger_writer)
