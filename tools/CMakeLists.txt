# All but the mains, so that the unit tests can link it too. A tool takes from it only what it uses.
file(GLOB front_end_sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER front_end_sources EXCLUDE REGEX "/main[.]cpp$")
add_library(front_end STATIC ${front_end_sources})
target_include_directories(front_end PUBLIC .)
target_link_libraries(front_end PUBLIC diag diag_probes diag_workbooks fmt::fmt
  PRIVATE Boost::program_options spdlog::spdlog_header_only ${curses_LINK_LIBRARIES} PkgConfig::http)
set_source_files_properties(cli/tool.cpp PROPERTIES COMPILE_DEFINITIONS FABRIC_DIAGS_VERSION="${PROJECT_VERSION}")
# Some builds of spdlog bring a copy of fmt, which cannot share a file with ours.
set_source_files_properties(cli/log_sink.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
# In one piece with the rest, it would make every tool load libmicrohttpd and GnuTLS.
set_source_files_properties(cli/web_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_precompile_headers(front_end PRIVATE ${common_headers})
unite_by_folder(front_end)

foreach(tool main IN ZIP_LISTS tools tool_mains)
  add_executable(${tool} ${main})
  target_link_libraries(${tool} PRIVATE front_end)
  set_target_properties(${tool} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH "$ORIGIN/${bin_to_lib}" BUILD_WITH_INSTALL_RPATH ON)
  if(first_tool)
    target_precompile_headers(${tool} REUSE_FROM ${first_tool})
  else()
    target_precompile_headers(${tool} PRIVATE ${common_headers})
    set(first_tool ${tool})
  endif()
  install(TARGETS ${tool})
endforeach()

foreach(alias ${tool_aliases})
  get_filename_component(tool ${alias} NAME_WE)
  add_custom_command(TARGET ${tool} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink ${tool} ${PROJECT_BINARY_DIR}/bin/${alias})
  install(FILES ${PROJECT_BINARY_DIR}/bin/${alias} TYPE BIN)
endforeach()
