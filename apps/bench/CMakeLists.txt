# Loaded by native.py, so that both sides of a benchmark are timed in one process.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(avrflow_bench MODULE EXCLUDE_FROM_ALL ${sources})
set_target_properties(avrflow_bench PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(avrflow_bench PRIVATE ${simd_targets})
target_link_libraries(avrflow_bench PRIVATE avrflow avrflow_dispatch PkgConfig::hwy)
