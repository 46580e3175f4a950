ttmem_library(client USES ttmem_base ttmem_codec CURL::libcurl nlohmann_json::nlohmann_json)
set_source_files_properties(prometheus.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
