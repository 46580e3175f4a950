add_library(ttmem_query SHARED query.cpp)
target_include_directories(ttmem_query PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ttmem_query PRIVATE ttmem_host)
target_link_options(ttmem_query PRIVATE -Wl,--as-needed -Wl,-z,defs
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(ttmem_query PROPERTIES SOVERSION 1)
