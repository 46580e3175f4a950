ttmem_library(umd USES ttmem_driver)

# The helper's source is part of the binary, so that there is no file to install or to find.
file(READ helper.py helper_source)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS helper.py)
file(CONFIGURE OUTPUT helper_source.inc CONTENT "R\"python(@helper_source@)python\"\n" @ONLY)
target_include_directories(ttmem_umd PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
