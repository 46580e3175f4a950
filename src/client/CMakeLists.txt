ttmem_library(client USES ttmem_base ttmem_codec Boost::boost OpenSSL::SSL nlohmann_json::nlohmann_json)
set_source_files_properties(http.cpp prometheus.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
