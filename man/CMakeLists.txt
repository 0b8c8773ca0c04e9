# A page may name a file of common/ as @NAME@, so that shared text stands once.
file(GLOB fragments CONFIGURE_DEPENDS common/*.roff)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fragments})
foreach(fragment ${fragments})
  get_filename_component(name ${fragment} NAME_WE)
  file(READ ${fragment} text)
  string(STRIP "${text}" ${name})
endforeach()

# The checks are described once, for this and for ibdoctor --explain.
file(READ ../tools/cli/checks.txt CHECKS)
string(REGEX REPLACE "\\[([a-z]+)\\]\n" ".SS \\1" CHECKS "${CHECKS}")
string(REGEX REPLACE "\n([a-z-]+): " "\n.TP\n.B \\1\nFinds: " CHECKS "${CHECKS}")
string(REGEX REPLACE "\n(Trigger|Usual causes|Remedy):" "\n.br\n\\1:" CHECKS "${CHECKS}")
string(REGEX REPLACE "\n[ \n]+" "\n" CHECKS "${CHECKS}")
string(REPLACE "-" "\\-" CHECKS "${CHECKS}")
string(STRIP "${CHECKS}" CHECKS)

# A tool without a page of its own shares another's.
set(page_of_dump_fts ibroute)
set(page_of_dump_lfts ibroute)
set(page_of_dump_mfts ibroute)
set(page_of_ibhosts ibnodes)
set(page_of_ibrouters ibnodes)
set(page_of_ibswitches ibnodes)

foreach(tool ${tools} ${tool_aliases})
  get_filename_component(page ${tool} NAME_WE)
  if(page_of_${page})
    set(page ${page_of_${page}})
  endif()
  set(built ${PROJECT_BINARY_DIR}/share/man/man8/${tool}.8)
  configure_file(${page}.8.in ${built} @ONLY)
  file(APPEND ${built} "${OVERVIEW}\n")  # a page ends with its SEE ALSO
  install(FILES ${built} DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
endforeach()

configure_file(fabric-diags.7.in ${PROJECT_BINARY_DIR}/share/man/man7/fabric-diags.7 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/share/man/man7/fabric-diags.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
