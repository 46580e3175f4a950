ttmem_library(counters USES ttmem_driver ttmem_identity)
