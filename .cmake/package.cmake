# The Debian package.

install(FILES README.md DESTINATION share/doc/rea)
install(DIRECTORY docs DESTINATION share/doc/rea)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The REA maintainers")
set(CPACK_PACKAGE_DESCRIPTION "An MCP server and command line that inventories packages, analyses native code,
captures process behaviour and explains what changed between two releases.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS 7zip)  # disk images
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bubblewrap, xvfb")  # Hopper
include(CPack)
