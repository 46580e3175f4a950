# Each folder makes the library of its name, and ttmem_sources has them all.
add_library(ttmem_sources INTERFACE)
file(GLOB inputs CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(input IN LISTS inputs)
  get_filename_component(folder ${input} DIRECTORY)
  get_filename_component(name ${folder} NAME)
  add_subdirectory(${folder})
  target_link_libraries(ttmem_sources INTERFACE ttmem_${name})
endforeach()
