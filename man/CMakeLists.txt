# A page may name a file of common/ as @NAME@, so that shared text stands once.
file(GLOB fragments CONFIGURE_DEPENDS common/*.roff)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fragments})
foreach(fragment ${fragments})
  get_filename_component(name ${fragment} NAME_WE)
  file(READ ${fragment} text)
  string(STRIP "${text}" ${name})
endforeach()

# ibdoctor's page gets the checks and their thresholds from the library's table.
add_executable(add_checks add_checks.cpp)
target_link_libraries(add_checks PRIVATE front_end)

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
  set(configured ${built})
  if(tool STREQUAL ibdoctor)
    set(configured ${CMAKE_CURRENT_BINARY_DIR}/ibdoctor.8.partial)
    add_custom_command(OUTPUT ${built} COMMAND add_checks < ${configured} > ${built} DEPENDS add_checks ${configured})
    add_custom_target(ibdoctor_page ALL DEPENDS ${built})
  endif()
  configure_file(${page}.8.in ${configured} @ONLY)
  file(APPEND ${configured} "${OVERVIEW}\n")  # a page ends with its SEE ALSO
  install(FILES ${built} DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
endforeach()

configure_file(fabric-diags.7.in ${PROJECT_BINARY_DIR}/share/man/man7/fabric-diags.7 @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/share/man/man7/fabric-diags.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
