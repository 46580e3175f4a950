# Runs at install time: copies the shared libraries of `program` to lib/ttmem, with their licences.
# The C and C++ runtimes stay the machine's own.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so")
foreach(library IN LISTS libraries)
  get_filename_component(name ${library} NAME)
  get_filename_component(file ${library} REALPATH)
  file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/ttmem RENAME ${name} TYPE FILE)

  execute_process(COMMAND dpkg-query --search */${name} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^: ]+" package "${owner}")
  if(EXISTS /usr/share/doc/${package}/copyright)
    get_filename_component(licence /usr/share/doc/${package}/copyright REALPATH)
    file(INSTALL ${licence} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib/ttmem RENAME ${package}.copyright TYPE FILE)
  endif()
endforeach()
