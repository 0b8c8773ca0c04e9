# How outside programs find libdiag, and the Debian package.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/diag)
install(EXPORT diag NAMESPACE diag:: FILE diag-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(diag-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/diag-config-version.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that it holds for any --prefix.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/libdiag.pc.in libdiag.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/libdiag.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(PROGRAMS packaging/fabric-diags-replace TYPE SBIN)

# Under /opt, the package shares no file with infiniband-diags, and PATH decides between the two.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGING_INSTALL_PREFIX /opt/fabric-diags)
set(CPACK_PACKAGE_CONTACT "fabric-diags maintainers <maintainers@fabric-diags.invalid>" CACHE STRING "Who made the .deb")
set(CPACK_PACKAGE_DESCRIPTION "Tools with the names, flags and output of infiniband-diags, and others that
say what is wrong with an InfiniBand or RoCE fabric. They are installed under
/opt, so the stock tools can stay.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ibverbs-providers)  # libibverbs opens no device without its provider
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/finish_deb.cmake)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
