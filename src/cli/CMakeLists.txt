# Each command registers itself, so its file is linked straight in: a library would drop it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ttmem ${sources})
target_compile_definitions(ttmem PRIVATE TTMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ttmem PRIVATE ttmem_server ttmem_mock ttmem_family CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
