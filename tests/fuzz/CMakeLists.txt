# Only ./dev fuzz builds these, with clang. Other builds list them, for clang-tidy.
# The parsers are compiled again, with coverage. Everything else links from the uninstrumented library.
set(AVRFLOW_FUZZ_REST avrflow CACHE STRING "The library for what the fuzzers do not instrument")
file(GLOB_RECURSE parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/nodes/formats/*.cpp
     ${PROJECT_SOURCE_DIR}/nodes/contract/*.cpp ${PROJECT_SOURCE_DIR}/graphs/spec/*.cpp
     ${PROJECT_SOURCE_DIR}/graphs/plan/*.cpp)
list(FILTER parsers EXCLUDE REGEX "/(library|json|version|explain)\\.cpp$")
list(FILTER parsers EXCLUDE REGEX "${omitted_sources}")
get_target_property(dependencies avrflow LINK_LIBRARIES)
add_library(fuzzed OBJECT EXCLUDE_FROM_ALL ${parsers})
set_target_properties(fuzzed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzzed PUBLIC ${AVRFLOW_FUZZ_REST} ${dependencies})

foreach(parser arrays binary graph table wfdb)
  add_executable(fuzz_${parser} EXCLUDE_FROM_ALL ${parser}.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE fuzzed)
  # The library's objects hold whole directories, so they repeat the instrumented definitions.
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer LINKER:--allow-multiple-definition)
endforeach()
