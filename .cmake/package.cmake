# The Debian package.

install(FILES README.md DESTINATION share/doc/rea)
install(DIRECTORY docs DESTINATION share/doc/rea)
# `rea doctor` names it by its place beside bin/, which a build tree has too.
configure_file(cli/admin/setup/docker-seccomp.json share/rea/docker-seccomp.json COPYONLY)
install(FILES cli/admin/setup/docker-seccomp.json DESTINATION share/rea)
# The libraries that are compiled in, with their terms as the distribution records them.
set(compiled_in libcapnp-dev libssl-dev llvm-19-dev libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev
                nlohmann-json3-dev libcli11-dev libfmt-dev libicu-dev libre2-dev libtomlplusplus-dev libtree-sitter-dev
                libstdc++6)
foreach(package IN LISTS compiled_in)
  file(REAL_PATH /usr/share/doc/${package}/copyright terms)
  install(FILES ${terms} DESTINATION share/doc/rea/licences RENAME ${package} OPTIONAL)
endforeach()
execute_process(COMMAND dpkg-query --show [[--showformat=${source:Package} (= ${source:Version})\n]] ${compiled_in}
                OUTPUT_VARIABLE built_using OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
string(REPLACE "\n" ", " built_using "${built_using}")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The REA maintainers")
set(CPACK_PACKAGE_DESCRIPTION "An MCP server and command line that reviews packages, shows what changed between
two releases, decompiles code and captures process behaviour.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
# CPack has no variable for this field.
set(CPACK_DEBIAN_PACKAGE_SECTION "devel\nBuilt-Using: ${built_using}")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS 7zip)  # disk images
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bubblewrap, xvfb")  # Hopper
include(CPack)
