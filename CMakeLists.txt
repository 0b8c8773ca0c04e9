cmake_minimum_required(VERSION 3.20)
project(fabric-diags VERSION 0.2.0 DESCRIPTION "Diagnostics for InfiniBand and RoCE" LANGUAGES CXX)

option(FABRIC_DIAGS_TESTS "Build the tests with the rest, instead of when ctest runs" OFF)
option(FABRIC_DIAGS_WERROR "Make the compiler's warnings errors" OFF)
option(FABRIC_DIAGS_UNITY "Compile each folder in one piece, which is faster from scratch but slower after an edit" ON)
set(FABRIC_DIAGS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags for release builds" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_compile_options(-Wall -Wextra -Wconversion -Wshadow -fno-semantic-interposition -fstack-protector-strong
                    -ffunction-sections -fdata-sections)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--as-needed,--gc-sections)
if(FABRIC_DIAGS_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC gives these falsely, inside the standard library: version 12 the first two, and 16 the last.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-free-nonheap-object)
else()
  # Clang gives this one for the stable_sort of GCC 12's standard library.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(FABRIC_DIAGS_SANITIZE)
  add_compile_options(-fsanitize=${FABRIC_DIAGS_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FABRIC_DIAGS_SANITIZE})
endif()

include(GNUInstallDirs)
# The build tree is laid out as the installed one, so that one relative RUNPATH serves both.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
get_filename_component(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/${bin_to_lib} ABSOLUTE)

include(cmake/dependencies.cmake)

# Nearly every file includes these, and they are most of its compile time.
set(common_headers <algorithm> <chrono> <deque> <functional> <map> <memory> <optional> <span> <string>
                   <unordered_map> <variant> <vector> <fmt/format.h>)

# A tool is tools/NAME.cpp, or tools/NAME/main.cpp with its other files beside it.
file(GLOB tool_mains CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tools tools/*.cpp tools/*/main.cpp)
list(TRANSFORM tool_mains REPLACE "(/main)?[.]cpp$" "" OUTPUT_VARIABLE tools)
# Outside Debian, the stock scripts are installed with these endings. Each is a link to the tool without its ending.
set(tool_aliases check_lft_balance.pl ibfindnodesusing.pl ibidsverify.pl dump_lfts.sh dump_mfts.sh)

# With FABRIC_DIAGS_UNITY, a target's sources are compiled in one piece for each folder, so that the headers are read
# once. The sanitizers' builds and clang-tidy take a third of the time that way.
function(unite_by_folder target)
  if(NOT FABRIC_DIAGS_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # One file's locals may bear another file's names, and GCC takes each included source for a header.
  target_compile_options(${target} PRIVATE -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    get_filename_component(folder ${name} DIRECTORY)
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

add_subdirectory(libdiag)
add_subdirectory(tools)
add_subdirectory(man)
add_subdirectory(etc)
enable_testing()
add_subdirectory(tests)
include(cmake/packaging.cmake)
