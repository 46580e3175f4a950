add_executable(ttmem_test_client test_client.c)
target_link_libraries(ttmem_test_client PRIVATE tt_alloc_tracker Threads::Threads)
target_compile_options(ttmem_test_client PRIVATE -g)
