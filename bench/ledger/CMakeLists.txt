add_executable(ledger_bench ledger_bench.cpp)
target_link_libraries(ledger_bench PRIVATE ttmem_ledger_writer)

# The same with every buffer in one shard. Its own Writer takes the place of the library's.
add_executable(ledger_bench_one_shard ledger_bench.cpp ${PROJECT_SOURCE_DIR}/src/ledger/write/writer.cpp
               ${PROJECT_SOURCE_DIR}/src/ledger/write/writer_launches.cpp)
target_compile_definitions(ledger_bench_one_shard PRIVATE TTMEM_LEDGER_SHARDS_USED=1)
target_link_libraries(ledger_bench_one_shard PRIVATE ttmem_ledger_writer)
ttmem_inline_across_files(ledger_bench_one_shard)

pkg_check_modules(Lttng QUIET IMPORTED_TARGET lttng-ust)
ttmem_require(Lttng_FOUND liblttng-ust-dev)
add_executable(lttng_bench lttng_bench.cpp)
target_include_directories(lttng_bench PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lttng_bench PRIVATE PkgConfig::Lttng ${CMAKE_DL_LIBS})
