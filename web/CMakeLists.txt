find_program(NODE_PROGRAM node)
find_program(NPM_PROGRAM npm)
ttmem_require(NODE_PROGRAM nodejs)
ttmem_require(NPM_PROGRAM npm)

set(installed ${CMAKE_CURRENT_SOURCE_DIR}/node_modules/.package-lock.json)
add_custom_command(
  OUTPUT ${installed}
  COMMAND ${NPM_PROGRAM} ci --include=dev --prefer-offline --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch ${installed}
  DEPENDS package-lock.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Installing the web pages' packages")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT assets.cpp
  COMMAND ${NODE_PROGRAM} build.js ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp
  DEPENDS build.js ${sources} ${installed}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Bundling the web pages")

add_library(ttmem_web STATIC assets.cpp)
target_include_directories(ttmem_web PRIVATE . INTERFACE ${PROJECT_SOURCE_DIR})
