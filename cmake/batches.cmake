# Most of a build goes into the standard library's templates, which each file instantiates and optimises anew.
# Files that are compiled together do so once.

# The names that a file declares outside classes and functions. The layout puts those at the start of a line.
function(ttmem_declared_names file result)
  file(READ ${file} text)
  string(REGEX REPLACE "\\[\\[[^]]*\\]\\] |(template <[^\n]*>|namespace[^\n]*|using namespace[^\n]*)\n" "\n" text "${text}")
  string(REGEX REPLACE "[][;]" "=" text "${text}")  # These would confuse CMake's lists.
  string(REGEX MATCHALL "\n[A-Za-z][^\n]*" lines "${text}")
  set(names)
  foreach(line IN LISTS lines)
    if(line MATCHES "^\n(class|struct|using|enum class|enum) ([A-Za-z0-9_]+)")
      list(APPEND names ${CMAKE_MATCH_2})
    elseif(line MATCHES "[ *&]([A-Za-z0-9_]+)( ?=|[({])")
      list(APPEND names ${CMAKE_MATCH_1})
    endif()
  endforeach()
  string(REGEX MATCHALL "k[A-Z][A-Za-z0-9_]* =" constants "${text}")  # A line may have several.
  list(TRANSFORM constants REPLACE " =" "")
  set(${result} ${names} ${constants} PARENT_SCOPE)
endfunction()

# ttmem_compile_in_batches(TARGET [OWN_NAME name])
#
# Two files that declare the same name never share a batch, so each stays free to name its own helpers. OWN_NAME is
# a name that all may have, since each file gets another in its place.
function(ttmem_compile_in_batches target)
  if(NOT TTMEM_BATCHES)
    return()
  endif()
  cmake_parse_arguments(arg "" "OWN_NAME" "" ${ARGN})
  set(most_files 20)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_UNIQUE_ID "${arg_OWN_NAME}")
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    ttmem_declared_names(${source} names)
    list(REMOVE_ITEM names "${arg_OWN_NAME}")
    foreach(batch RANGE 1000)
      set(others ${names_in_${batch}})
      list(REMOVE_ITEM others "" ${names})
      list(LENGTH files_in_${batch} size)
      if(size LESS most_files AND "${others}" STREQUAL "${names_in_${batch}}")
        list(APPEND names_in_${batch} ${names})
        list(APPEND files_in_${batch} ${source})
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${target}_${batch})
        break()
      endif()
    endforeach()
  endforeach()
endfunction()
