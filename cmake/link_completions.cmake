# Run by CPack on the staged package: bash looks for completions in /usr/share, not under /opt.
set(completions share/bash-completion/completions)
set(staged ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/${completions})
file(GLOB names RELATIVE ${staged} ${staged}/*)
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/usr/${completions})
foreach(name ${names})
  file(CREATE_LINK ${CPACK_PACKAGING_INSTALL_PREFIX}/${completions}/${name}
       ${CPACK_TEMPORARY_DIRECTORY}/usr/${completions}/${name} SYMBOLIC)
endforeach()
