target_sources(ttmem_server PRIVATE listener.cpp)
