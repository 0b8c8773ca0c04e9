# What the build needs. No least version of a library is above RHEL 8's. docs/install.md says which were tried.

set(least_GNU 12)  # 11 cannot compile the coroutines
set(least_Clang 19)
if(DEFINED least_${CMAKE_CXX_COMPILER_ID} AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS least_${CMAKE_CXX_COMPILER_ID})
  message(FATAL_ERROR "This needs GCC ${least_GNU}, Clang ${least_Clang} or later, and ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. On RHEL 8 and 9, install gcc-toolset-12 and run: scl enable gcc-toolset-12 bash. "
                      "On Ubuntu 22.04, install g++-12 and set CXX=g++-12. Then delete the build folder.")
endif()

find_package(PkgConfig REQUIRED)
# These four are rdma-core 28.
pkg_check_modules(ibumad REQUIRED IMPORTED_TARGET libibumad>=3.1.28)
pkg_check_modules(ibmad REQUIRED IMPORTED_TARGET libibmad>=5.3.28)
pkg_check_modules(verbs REQUIRED IMPORTED_TARGET libibverbs>=1.8.28 librdmacm>=1.2.28)
add_link_options(LINKER:-rpath-link,${ibumad_LIBDIR})  # where a linker with a sysroot finds what libdiag needs
pkg_check_modules(http REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.59)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib>=1.2.11)
pkg_check_modules(curses REQUIRED IMPORTED_TARGET ncursesw>=6.1)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET sqlite3>=3.26)
pkg_check_modules(mnl REQUIRED IMPORTED_TARGET libmnl>=1.0.4)
pkg_check_modules(zip REQUIRED IMPORTED_TARGET libzip>=1.5)
pkg_check_modules(pugixml REQUIRED IMPORTED_TARGET pugixml>=1.9)
pkg_check_modules(re2 REQUIRED re2)  # not as a target: the flags of an old one ask for C++11
pkg_check_modules(lldpctl IMPORTED_TARGET lldpctl)
if(NOT lldpctl_FOUND)
  message(WARNING "Without liblldpctl (liblldpctl-dev, lldpd-devel), the tools cannot ask lldpd for a port's switch")
endif()
find_package(Threads REQUIRED)
find_package(fmt 6.2 REQUIRED)
find_package(spdlog 1.5 REQUIRED)
find_package(nlohmann_json 3.6 REQUIRED)

# Boost before 1.70 has no CMake files.
find_path(BOOST_INCLUDE_DIR boost/program_options.hpp HINTS ${Boost_ROOT} ${BOOST_ROOT} PATH_SUFFIXES include REQUIRED)
file(STRINGS ${BOOST_INCLUDE_DIR}/boost/version.hpp boost_version REGEX "define BOOST_VERSION ")
string(REGEX MATCH "[0-9]+" boost_version "${boost_version}")
if(boost_version LESS 106600)
  message(FATAL_ERROR "This needs Boost 1.66 or later, and the one in ${BOOST_INCLUDE_DIR} is older")
endif()
find_library(BOOST_PROGRAM_OPTIONS boost_program_options
             HINTS ${BOOST_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE} lib REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${BOOST_INCLUDE_DIR})
add_library(Boost::program_options INTERFACE IMPORTED)
target_link_libraries(Boost::program_options INTERFACE Boost::headers ${BOOST_PROGRAM_OPTIONS})
