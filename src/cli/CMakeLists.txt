# Each command registers itself, so its file is linked straight in: a library would drop it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ttmem ${sources})
target_compile_definitions(ttmem PRIVATE TTMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ttmem PRIVATE ttmem_views ttmem_codec ttmem_family CLI11::CLI11)
foreach(part client mock monitor_live server store)
  target_link_libraries(ttmem PRIVATE $<TARGET_NAME_IF_EXISTS:ttmem_${part}>)
endforeach()
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
