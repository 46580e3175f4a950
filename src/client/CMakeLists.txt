ttmem_library(client USES ttmem_base ttmem_codec Boost::boost OpenSSL::SSL)
set_source_files_properties(http.cpp PROPERTIES COMPILE_OPTIONS -O1)
