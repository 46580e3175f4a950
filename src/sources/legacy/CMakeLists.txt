ttmem_library(legacy USES ttmem_identity ttmem_model spdlog::spdlog)
