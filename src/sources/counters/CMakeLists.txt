ttmem_library(counters USES ttmem_model ttmem_identity)
