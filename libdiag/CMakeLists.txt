file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# What a single query runs comes first and together: each 64 KiB of code that it touches costs a page fault.
set(short_query "/(core/(config|error|files|ids|link|log|settings_file|text|value)|host/(gid_table|inventory|pci|port_choice|sysfs)|\
mad/[a-z_]*|discover/resolve|counters/(catalogue|groups|mad_source)|counter_query|counter_text|records|table)[.]cpp$")
set(first ${sources})
list(FILTER first INCLUDE REGEX ${short_query})
list(FILTER sources EXCLUDE REGEX ${short_query})
add_library(diag SHARED ${first} ${sources})
set_target_properties(diag PROPERTIES VERSION 1.1.0 SOVERSION 1)
target_compile_features(diag PUBLIC cxx_std_20)
target_include_directories(diag PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(diag PRIVATE PkgConfig::ibumad PkgConfig::ibmad fmt::fmt
  nlohmann_json::nlohmann_json Boost::headers ${CMAKE_DL_LIBS} Threads::Threads)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS render/html_page.html public-symbols.txt)
file(STRINGS public-symbols.txt public_symbols REGEX "^_Z")
configure_file(exports.map.in exports.map @ONLY)
file(READ render/html_page.html page)
file(CONFIGURE OUTPUT html_page.inc CONTENT [[R"page(@page@)page"]] @ONLY)
target_include_directories(diag PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${verbs_INCLUDE_DIRS} ${sqlite_INCLUDE_DIRS} ${zlib_INCLUDE_DIRS})
target_compile_options(diag PRIVATE -idirafter${MNL_INCLUDE_DIR})
# nodelete: a thread that is stuck in a read may wake after dlclose.
target_link_options(diag PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(diag PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
target_precompile_headers(diag PRIVATE ${common_headers})
unite_by_folder(diag)

# The fabric simulator intercepts poll, but not the checked variant that some distributions' compilers substitute.
set_source_files_properties(mad/umad_transport.cpp PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE SKIP_PRECOMPILE_HEADERS ON)

install(TARGETS diag EXPORT diag)
install(DIRECTORY include/diag TYPE INCLUDE)
