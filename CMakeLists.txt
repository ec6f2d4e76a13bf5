cmake_minimum_required(VERSION 3.22)
project(avrflow VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Learns to find events in signals from imprecise labels")

option(AVRFLOW_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(AVRFLOW_WERROR "Treat compiler warnings as errors" OFF)
option(AVRFLOW_PYTHON "Build the Python module, which needs nanobind" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A multiply-add that the compiler fuses in a loop's body but not in its tail would make the
# output depend on the block size, so only the kernels fuse, with explicit intrinsics.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    -ffp-contract=off -fno-math-errno -fno-semantic-interposition
                    $<$<BOOL:${AVRFLOW_WERROR}>:-Werror>)
# Optimise even if a parent project sets no build type.
add_compile_options($<$<CONFIG:>:-O3>)
# A short loop that straddles a cache line runs up to twice as slowly.
add_compile_options(-falign-loops=32)

find_package(TBB REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(yaml-cpp REQUIRED)
find_package(fmt REQUIRED)
find_package(FastFloat REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
include(nodes/formats/libraries/libraries.cmake)

# Makes the header-only library `name` available to `source`. It is included through a symlink,
# since its directory may also contain another toolchain's headers.
function(avrflow_use_headers source name)
  find_path(AVRFLOW_${name}_FOLDER ${name} REQUIRED)
  set(links ${PROJECT_BINARY_DIR}/generated/headers)
  file(MAKE_DIRECTORY ${links})
  file(CREATE_LINK ${AVRFLOW_${name}_FOLDER}/${name} ${links}/${name} SYMBOLIC)
  set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-isystem;${links}")
endfunction()
avrflow_use_headers(graphs/tasks/archive/digest.cpp xxhash.h)
avrflow_use_headers(graphs/model/onnx/onnx_graph.cpp protozero)

# Compiles the sources of each directory as one unit, since most of a file's compile time goes to
# its headers. Highway includes a kernel file once per SIMD target, so that must be its own unit.
function(avrflow_group_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(STRINGS ${source} kernel_include REGEX "hwy/foreach_target.h")
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH directory)
    string(MAKE_C_IDENTIFIER ${directory} group)
    if(NOT kernel_include)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# Kernels use arrays of vectors, which scalable targets disallow. The variants of AVX-512 and
# the older SSE would only cost compile time.
set(simd_targets
    "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

# The shipped graphs and models are compiled in, so the program needs no data files.
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS graphs/library/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
foreach(file IN LISTS shipped)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND shipped_entries "{\"${name}\", R\"yaml(${text})yaml\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/shipped.inc CONTENT "@shipped_entries@" @ONLY)
set_source_files_properties(graphs/spec/library.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated COMPILE_OPTIONS -Wno-overlength-strings)

include(graphs/tasks/report/page/page.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS nodes/*.cpp graphs/*.cpp)
list(FILTER sources EXCLUDE REGEX "${omitted_sources}")
add_library(avrflow STATIC ${sources})
avrflow_group_sources(avrflow)
# oneTBB 2021 casts a task after destroying it, in its own header, which UBSan would report.
set_property(SOURCE graphs/run/graph_executor.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=vptr)
# Eigen's eigensolver compiles slowly at -O3, and runs no faster.
set_property(SOURCE nodes/math/learning/gradient_basis.cpp APPEND PROPERTY COMPILE_OPTIONS -O2)
target_compile_features(avrflow PUBLIC cxx_std_20)
target_compile_definitions(avrflow PRIVATE ${simd_targets})
if(fmt_VERSION VERSION_GREATER_EQUAL 11)  # Its core.h omits fmt::format by default.
  target_compile_definitions(avrflow PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
target_include_directories(avrflow PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(avrflow
  PUBLIC Eigen3::Eigen fmt::fmt
  PRIVATE TBB::tbb PkgConfig::hwy ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:avrflow_format_libraries>
          $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>
          $<BUILD_INTERFACE:FastFloat::fast_float> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# glibc has iconv built in, but GNU libiconv's header takes precedence if installed, as with conda.
find_library(AVRFLOW_ICONV iconv)
if(AVRFLOW_ICONV)
  target_link_libraries(avrflow PRIVATE ${AVRFLOW_ICONV})
endif()

# Every program of this project uses this SIMD dispatch. Other programs use Highway's own.
add_library(avrflow_dispatch OBJECT EXCLUDE_FROM_ALL apps/dispatch/cpu_targets.cpp)
target_include_directories(avrflow_dispatch SYSTEM PRIVATE ${hwy_INCLUDE_DIRS})

file(GLOB sources CONFIGURE_DEPENDS apps/cli/*.cpp apps/papers/*.cpp)
add_executable(avrflow_cli ${sources})
avrflow_group_sources(avrflow_cli)
set_target_properties(avrflow_cli PROPERTIES OUTPUT_NAME avrflow)
set_source_files_properties(apps/cli/main.cpp graphs/spec/version.cpp PROPERTIES
  COMPILE_DEFINITIONS AVRFLOW_VERSION="${PROJECT_VERSION}")
target_link_options(avrflow_cli PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--as-needed>)
target_link_libraries(avrflow_cli PRIVATE avrflow avrflow_dispatch)

add_subdirectory(apps/library)
if(AVRFLOW_PYTHON)
  add_subdirectory(apps/python)
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(avrflow_cli PROPERTIES EXCLUDE_FROM_ALL ON)
elseif(NOT SKBUILD)
  include(apps/library/install.cmake)
endif()

if(AVRFLOW_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(apps/bench)
endif()
