# ttmem_inline_across_files(TARGET...), for the code that runs at each op of a job. Clang would need a plug-in for
# the linker.
function(ttmem_inline_across_files)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_target_properties(${ARGN} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  endif()
endfunction()

# ttmem_library(NAME [USES target...] [TEST_USES target...] [EXCLUDE regex])
#
# Makes the static library ttmem_NAME of the sources in and below the current folder. Tests and fuzzers sit
# beside what they test: all *_test.cpp make the program NAME_test, and each *_fuzz.cpp a program of its name.
function(ttmem_library name)
  cmake_parse_arguments(arg "" "EXCLUDE" "USES;TEST_USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  set(tests ${sources})
  set(fuzzers ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
  list(FILTER fuzzers INCLUDE REGEX "_fuzz\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "_(test|fuzz)\\.cpp$")

  add_library(ttmem_${name} STATIC ${sources})
  target_include_directories(ttmem_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(ttmem_${name} PUBLIC ${arg_USES})
  ttmem_compile_in_batches(ttmem_${name})

  if(TTMEM_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_compile_options(${name}_test PRIVATE -O0)  # Halves the time that tests take to build.
    target_link_libraries(${name}_test PRIVATE ttmem_${name} ${arg_TEST_USES} GTest::gmock GTest::gtest_main)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endif()

  foreach(source IN LISTS fuzzers)
    get_filename_component(fuzzer ${source} NAME_WE)
    if(TTMEM_FUZZERS)
      add_executable(${fuzzer} ${source})
      target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
      set_target_properties(${fuzzer} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
    elseif(TTMEM_TESTS)
      add_library(${fuzzer} OBJECT ${source})  # Compiled in every test build, so that it cannot rot.
      target_compile_options(${fuzzer} PRIVATE -O0)
    else()
      continue()
    endif()
    target_link_libraries(${fuzzer} PRIVATE ttmem_${name} ${arg_TEST_USES})
  endforeach()
endfunction()
