find_package(Catch2 REQUIRED)
include(Catch)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(avrflow_tests ${sources})
avrflow_group_sources(avrflow_tests)
# Tests take longer to optimise than to run.
target_compile_options(avrflow_tests PRIVATE -O0)
target_compile_definitions(avrflow_tests PRIVATE AVRFLOW_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(avrflow_tests PRIVATE avrflow avrflow_dispatch TBB::tbb Catch2::Catch2WithMain PkgConfig::hwy
                                            nlohmann_json::nlohmann_json)
catch_discover_tests(avrflow_tests)

add_subdirectory(fuzz)
if(PROJECT_IS_TOP_LEVEL)  # The consumer project may itself be the parent, via FetchContent.
  add_subdirectory(packages/consumer)
endif()
