# Run by CPack on the staged package, to add what Debian looks for in /usr/share and not under /opt.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(completions ${CPACK_PACKAGING_INSTALL_PREFIX}/share/bash-completion/completions)
file(GLOB names RELATIVE ${CPACK_TEMPORARY_DIRECTORY}${completions} ${CPACK_TEMPORARY_DIRECTORY}${completions}/*)
file(MAKE_DIRECTORY ${share}/bash-completion/completions)
foreach(name ${names})
  file(CREATE_LINK ${completions}/${name} ${share}/bash-completion/completions/${name} SYMBOLIC)
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/copyright ${share}/doc/fabric-diags/copyright COPYONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/fabric-diags COPYONLY)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${share}/doc/fabric-diags/changelog "fabric-diags (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
     "  * Built from the project's sources.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
execute_process(COMMAND gzip -9n ${share}/doc/fabric-diags/changelog COMMAND_ERROR_IS_FATAL ANY)
