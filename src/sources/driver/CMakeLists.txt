ttmem_library(driver USES ttmem_model ttmem_identity)
