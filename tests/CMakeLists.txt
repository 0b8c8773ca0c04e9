if(FABRIC_DIAGS_TESTS)
  find_package(Catch2 REQUIRED)
else()
  find_package(Catch2 QUIET)
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
if(NOT Catch2_FOUND)
  add_test(NAME Catch2-is-missing-so-run-scripts/test COMMAND ${CMAKE_COMMAND} -E false)
  return()
endif()

if(NOT TARGET Catch2::Catch2WithMain)  # most builds of version 2 are headers alone
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(catch_main STATIC ${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
  add_library(Catch2::Catch2WithMain ALIAS catch_main)
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE front_end PkgConfig::ibmad Catch2::Catch2WithMain)
target_compile_options(unit_tests PRIVATE -O0)  # they run in seconds either way, and compile three times as fast
target_precompile_headers(unit_tests PRIVATE ${common_headers} unit/catch.hpp)
unite_by_folder(unit_tests)

add_executable(perf_responder lab/perf_responder.cpp)
target_link_libraries(perf_responder PRIVATE PkgConfig::ibumad)

# These are built elsewhere: by with-fabric, and against an installed tree. They are listed for the linters.
file(GLOB examples CONFIGURE_DEPENDS ../examples/*.cpp)
add_library(linted_only OBJECT EXCLUDE_FROM_ALL lab/wire.cpp outside/main.cpp ${examples}
  release/library-1/user.cpp release/library-2/user.cpp)
target_link_libraries(linted_only PRIVATE diag)

add_executable(generate_history bench/generate_history.cpp)
target_link_libraries(generate_history PRIVATE diag fmt::fmt)

add_executable(fuzz_parsers EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE diag)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)

add_executable(verbs_user lab/verbs_user.cpp)
target_link_libraries(verbs_user PRIVATE diag_probes PkgConfig::verbs Threads::Threads)

add_library(sick_netlink MODULE lab/sick_netlink.cpp)
target_link_libraries(sick_netlink PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(sick_netlink PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(port_speed MODULE lab/port_speed.cpp)
target_include_directories(port_speed SYSTEM PRIVATE ${verbs_INCLUDE_DIRS})
set_target_properties(port_speed PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(stand_in MODULE lab/stand_in/host.cpp lab/stand_in/verbs.cpp)
target_include_directories(stand_in SYSTEM PRIVATE ${verbs_INCLUDE_DIRS})
target_link_libraries(stand_in PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(stand_in PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(send_set lab/send_set.cpp)
target_link_libraries(send_set PRIVATE diag)

add_executable(api_user lab/api_user.cpp)
target_link_libraries(api_user PRIVATE diag)

add_executable(thread_test threads/thread_test.cpp unit/scripted.cpp)
target_include_directories(thread_test PRIVATE unit)
target_link_libraries(thread_test PRIVATE diag fmt::fmt Threads::Threads)

add_custom_target(test_programs DEPENDS ${tools} unit_tests perf_responder verbs_user send_set api_user sick_netlink)
add_dependencies(test_programs port_speed stand_in ibdoctor_page)
add_test(NAME build COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target test_programs)
add_test(NAME units COMMAND unit_tests)
# The distribution's Python, which its pytest package is for.
add_test(NAME system COMMAND /usr/bin/python3 -B -m pytest -p no:cacheprovider -q -n 4 --dist loadfile ${CMAKE_CURRENT_SOURCE_DIR}/system)
set_tests_properties(build PROPERTIES FIXTURES_SETUP programs)
set_tests_properties(units system PROPERTIES FIXTURES_REQUIRED programs)
set_tests_properties(system PROPERTIES ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR} TIMEOUT 3600)

# ThreadSanitizer needs the whole library built for it. GCC 12's cannot start where addresses are widely randomised.
# It is built in the time that the other tests spend waiting.
set(FABRIC_DIAGS_TSAN_CXX ${CMAKE_CXX_COMPILER} CACHE STRING "The compiler for the test under ThreadSanitizer")
set(tsan ${PROJECT_BINARY_DIR}/tsan)
add_test(NAME threads COMMAND nice -n 19 ${CMAKE_CTEST_COMMAND} --build-and-test ${PROJECT_SOURCE_DIR} ${tsan}
  --build-generator ${CMAKE_GENERATOR} --build-target thread_test --build-noclean
  --build-options -DCMAKE_CXX_COMPILER=${FABRIC_DIAGS_TSAN_CXX} -DFABRIC_DIAGS_SANITIZE=thread -DCMAKE_BUILD_TYPE=Debug
                  -DCMAKE_CXX_FLAGS_DEBUG=-g1
  --test-command setarch -R ${tsan}/tests/thread_test ${CMAKE_CURRENT_SOURCE_DIR}/lab/odd.topo)
set_tests_properties(threads PROPERTIES TIMEOUT 3600)
