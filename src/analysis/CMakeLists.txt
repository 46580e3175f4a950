ttmem_library(analysis USES ttmem_model ttmem_family)
