find_package(Catch2 REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE front_end PkgConfig::ibmad Catch2::Catch2WithMain)
target_compile_options(unit_tests PRIVATE -O0)  # they run in seconds either way, and compile three times as fast
target_precompile_headers(unit_tests PRIVATE ${common_headers} unit/catch.hpp)

add_executable(perf_responder lab/perf_responder.cpp)
target_link_libraries(perf_responder PRIVATE PkgConfig::ibumad)

# These are built elsewhere, by with-fabric and by the test of the installation. They are listed for the linters.
add_library(linted_only OBJECT EXCLUDE_FROM_ALL lab/wire.cpp outside/main.cpp)
target_link_libraries(linted_only PRIVATE diag)

add_executable(generate_history bench/generate_history.cpp)
target_link_libraries(generate_history PRIVATE diag fmt::fmt)

add_executable(fuzz_parsers EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE diag)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)

add_executable(verbs_user lab/verbs_user.cpp)
target_link_libraries(verbs_user PRIVATE diag PkgConfig::verbs)

add_executable(send_set lab/send_set.cpp)
target_link_libraries(send_set PRIVATE diag)
