ttmem_library(nvml USES ttmem_driver ttmem_identity ${CMAKE_DL_LIBS})
