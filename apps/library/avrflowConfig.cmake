# Defines the target avrflow::avrflow. The library is static, so its dependencies are required too.
include(CMakeFindDependencyMacro)
find_dependency(Eigen3 NO_MODULE)
find_dependency(fmt)
find_dependency(TBB)
find_dependency(yaml-cpp)
find_dependency(PkgConfig)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)

include(${CMAKE_CURRENT_LIST_DIR}/avrflowTargets.cmake)
