# A page may name a file of common/ as @NAME@, so that shared text stands once.
file(GLOB fragments CONFIGURE_DEPENDS common/*.roff)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fragments})
foreach(fragment ${fragments})
  get_filename_component(name ${fragment} NAME_WE)
  file(READ ${fragment} text)
  string(STRIP "${text}" ${name})
endforeach()

# A tool without a page of its own shares another's.
set(page_of_ibhosts ibnodes)
set(page_of_ibrouters ibnodes)
set(page_of_ibswitches ibnodes)

foreach(tool ${tools})
  set(page ${tool})
  if(page_of_${tool})
    set(page ${page_of_${tool}})
  endif()
  set(built ${PROJECT_BINARY_DIR}/share/man/man8/${tool}.8)
  configure_file(${page}.8.in ${built} @ONLY)
  install(FILES ${built} DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
endforeach()
