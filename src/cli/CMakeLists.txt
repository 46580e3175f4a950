# Each command registers itself, so its file is linked straight in: a library would drop it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(ttmem ${sources})
ttmem_compile_in_batches(ttmem OWN_NAME registered)
set_source_files_properties(main.cpp manual.cpp PROPERTIES COMPILE_DEFINITIONS TTMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(ttmem PRIVATE ttmem_server ttmem_mock ttmem_family CLI11::CLI11)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
