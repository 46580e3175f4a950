ttmem_library(store USES ttmem_codec ttmem_model SQLite::SQLite3 spdlog::spdlog)
