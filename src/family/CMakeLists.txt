# The tracker links this too, so it needs no other library.
ttmem_library(family USES Threads::Threads TEST_USES ttmem_base)
target_compile_options(ttmem_family PRIVATE -ffunction-sections -fdata-sections)
