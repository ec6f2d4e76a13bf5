# The target that other projects link: the library, with <avrflow.hpp> on the include path.
add_library(avrflow_public INTERFACE)
add_library(avrflow::avrflow ALIAS avrflow_public)
target_include_directories(avrflow_public INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(avrflow_public INTERFACE avrflow)
