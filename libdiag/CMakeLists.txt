file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)

# What calls libibverbs or librdmacm is a library of its own, so that only the tools that probe load those two.
file(GLOB probe_sources CONFIGURE_DEPENDS verbs/*.cpp workflows/load/*.cpp workflows/mesh_survey.cpp workflows/reach_survey.cpp)
list(REMOVE_ITEM probe_sources ${CMAKE_CURRENT_SOURCE_DIR}/verbs/send_tracker.cpp)  # public, and needs only their headers
# So is what reads workbooks, since libzip loads a library for cryptography.
file(GLOB workbook_sources CONFIGURE_DEPENDS formats/plans/workbook.cpp workflows/expectation_files.cpp)
list(REMOVE_ITEM sources ${probe_sources} ${workbook_sources})

add_library(diag SHARED ${sources})
set_target_properties(diag PROPERTIES VERSION 1.1.0 SOVERSION 1)
target_compile_features(diag PUBLIC cxx_std_20)
target_include_directories(diag PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(diag PRIVATE PkgConfig::ibumad PkgConfig::ibmad PkgConfig::mnl PkgConfig::sqlite PkgConfig::zlib
  ${re2_LINK_LIBRARIES} fmt::fmt nlohmann_json::nlohmann_json Boost::headers Threads::Threads)
if(lldpctl_FOUND)
  target_link_libraries(diag PRIVATE PkgConfig::lldpctl)
  target_compile_definitions(diag PRIVATE HAVE_LLDPCTL)
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS public-symbols.txt)
file(STRINGS public-symbols.txt public_symbols REGEX "^_Z")
configure_file(exports.map.in exports.map @ONLY)
include(render/page/embed.cmake)
target_include_directories(diag PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${verbs_INCLUDE_DIRS})
target_include_directories(diag SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
# nodelete: a thread that is stuck in a read may wake after dlclose.
target_link_options(diag PRIVATE LINKER:-Bsymbolic-functions LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)
set_target_properties(diag PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
target_precompile_headers(diag PRIVATE ${common_headers})
unite_by_folder(diag)

add_library(diag_probes STATIC ${probe_sources})
target_link_libraries(diag_probes PUBLIC diag PRIVATE PkgConfig::verbs fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(diag_probes PRIVATE ${common_headers})
unite_by_folder(diag_probes)

add_library(diag_workbooks STATIC ${workbook_sources})
target_link_libraries(diag_workbooks PUBLIC diag PRIVATE PkgConfig::zip PkgConfig::pugixml fmt::fmt)

# The fabric simulator intercepts poll, but not the checked variant that some distributions' compilers substitute.
set_source_files_properties(mad/umad_transport.cpp PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE SKIP_PRECOMPILE_HEADERS ON)

install(TARGETS diag EXPORT diag)
install(DIRECTORY include/diag TYPE INCLUDE)
