# What `cmake --install`, the wheel and the .deb are made of. The last two components are installed only by name.
#
#   Programs     the command, the tracker, the mock's helpers, the manual and the completions
#   Development  headers, the query library, and the files by which CMake and pkg-config find them
#   Bundled      for the wheel: the shared libraries that the command needs and a machine may lack
#   System       for the .deb: the daemon's unit and configuration, and the Python package
#
# The folders are fixed, since ttmem finds its parts relative to its own executable.
include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/share)

# An old-style RPATH also serves the bundled libraries' own dependencies.
set_target_properties(ttmem PROPERTIES INSTALL_RPATH $ORIGIN/../lib/ttmem)
target_link_options(ttmem PRIVATE LINKER:--disable-new-dtags)
install(TARGETS ttmem DESTINATION bin COMPONENT Programs)
install(TARGETS tt_alloc_tracker EXPORT ttmem DESTINATION lib COMPONENT Programs)
install(TARGETS ttmem_mock_compiler ttmem_mock_shim DESTINATION libexec/ttmem COMPONENT Programs)

add_custom_target(manual ALL)
function(ttmem_manual format folder name)
  file(MAKE_DIRECTORY ${generated})
  add_custom_command(OUTPUT ${generated}/${name} COMMAND ttmem manual ${format} -o ${generated}/${name} DEPENDS ttmem)
  target_sources(manual PRIVATE ${generated}/${name})
  install(FILES ${generated}/${name} DESTINATION share/${folder} COMPONENT Programs)
endfunction()
ttmem_manual(man man/man1 ttmem.1)
ttmem_manual(bash bash-completion/completions ttmem.bash)
ttmem_manual(zsh zsh/vendor-completions _ttmem)
ttmem_manual(fish fish/vendor_completions.d ttmem.fish)

set_target_properties(tt_alloc_tracker PROPERTIES EXPORT_NAME tracker)
set_target_properties(ttmem_query PROPERTIES EXPORT_NAME query)
set_target_properties(tt_alloc_tracker ttmem_query PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
                      "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>;$<INSTALL_INTERFACE:include>")
install(TARGETS ttmem_query EXPORT ttmem DESTINATION lib COMPONENT Development)
install(DIRECTORY include/ttmem DESTINATION include COMPONENT Development)
install(EXPORT ttmem NAMESPACE ttmem:: FILE ttmem-config.cmake DESTINATION lib/cmake/ttmem COMPONENT Development)
write_basic_package_version_file(${generated}/ttmem-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/ttmem-config-version.cmake DESTINATION lib/cmake/ttmem COMPONENT Development)

function(ttmem_pkg_config name library description)
  configure_file(cmake/library.pc.in ${generated}/${name}.pc @ONLY)
  install(FILES ${generated}/${name}.pc DESTINATION lib/pkgconfig COMPONENT Development)
endfunction()
ttmem_pkg_config(ttmem tt_alloc_tracker "Tracks and reports the memory of Tenstorrent accelerators")
ttmem_pkg_config(ttmem-query ttmem_query "Reads who holds the memory of Tenstorrent accelerators")

install(CODE "set(program [[$<TARGET_FILE:ttmem>]])" SCRIPT cmake/bundle.cmake COMPONENT Bundled EXCLUDE_FROM_ALL)

set(system COMPONENT System EXCLUDE_FROM_ALL)
install(FILES deploy/ttmem.service DESTINATION /lib/systemd/system ${system})
install(FILES deploy/ttmem.toml DESTINATION /etc/ttmem ${system})
install(FILES LICENSE DESTINATION share/doc/ttmem RENAME copyright ${system})
install(FILES python/ttmem.pth DESTINATION lib/python3/dist-packages ${system})
install(DIRECTORY python/ttmem DESTINATION lib/python3/dist-packages ${system} PATTERN __pycache__ EXCLUDE)
# pytest finds its plug-ins by the entry points of installed distributions. pyproject.toml has the wheel's.
set(distribution ${generated}/ttmem-${PROJECT_VERSION}.dist-info)
file(WRITE ${distribution}/METADATA "Metadata-Version: 2.1\nName: ttmem\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${distribution}/entry_points.txt "[pytest11]\nttmem = ttmem.pytest_plugin\n")
install(DIRECTORY ${distribution} DESTINATION lib/python3/dist-packages ${system})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ttmem authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Memory monitor and profiler for Tenstorrent accelerators")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Shows who holds device memory, which line put it there, and why it ran out.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS gdb)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(file conffiles postinst postrm prerm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/${file})
endforeach()
foreach(component Programs Development System)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ttmem ${component} /)
endforeach()
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
