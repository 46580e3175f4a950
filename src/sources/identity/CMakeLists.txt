ttmem_library(identity USES ttmem_base ttmem_model ttmem_family)
