# The readers of tt-metal's texts are a library of their own, so that tests and fuzzers need not link hooks.
ttmem_library(tracker EXCLUDE "^(client|guest|hooks)/")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS client/*.cpp guest/*.cpp hooks/*.cpp)
list(FILTER sources EXCLUDE REGEX "_(test|fuzz)\\.cpp$")
add_library(tt_alloc_tracker SHARED ${sources})
target_include_directories(tt_alloc_tracker PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tt_alloc_tracker PRIVATE ttmem_tracker ttmem_ledger_writer ${CMAKE_DL_LIBS})
target_compile_options(tt_alloc_tracker PRIVATE -ffunction-sections -fdata-sections -fno-plt)
ttmem_inline_across_files(tt_alloc_tracker)
ttmem_compile_in_batches(tt_alloc_tracker)
# This puts the small variables that each op reads side by side.
target_link_options(tt_alloc_tracker PRIVATE LINKER:--sort-section=alignment)
# Hooks call tt-metal with void* in place of its own types, which UBSan's check of function types would report.
target_compile_options(tt_alloc_tracker PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
# libstdc++ is static and hidden, so that it cannot disagree with the job's. libgcc_s must stay shared: a second
# unwinder aborts the job at its first exception.
target_link_options(tt_alloc_tracker PRIVATE -static-libstdc++ -shared-libgcc
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
                    "LINKER:--exclude-libs=ALL,--gc-sections,--as-needed,-z,nodelete")
set_target_properties(tt_alloc_tracker PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
