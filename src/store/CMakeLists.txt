ttmem_library(store USES ttmem_analysis ttmem_codec ttmem_model SQLite::SQLite3 spdlog::spdlog)
