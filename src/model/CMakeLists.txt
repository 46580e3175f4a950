ttmem_library(model USES ttmem_base)
