ttmem_library(legacy USES ttmem_model)
