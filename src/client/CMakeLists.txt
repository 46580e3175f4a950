ttmem_library(client USES ttmem_base ttmem_codec)
