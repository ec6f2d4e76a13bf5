# Install rules for cmake --install and the .deb: the command, the library, and the manual.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/avrflow)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/avrflow)

# Libraries outside the system directories, such as conda's, must be found after installation.
set_target_properties(avrflow_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS avrflow_cli)

set_target_properties(avrflow PROPERTIES EXPORT_NAME core)
set_target_properties(avrflow_public PROPERTIES EXPORT_NAME avrflow)
install(TARGETS avrflow avrflow_public EXPORT avrflowTargets INCLUDES DESTINATION ${headers})
install(FILES apps/library/include/avrflow.hpp DESTINATION ${headers})
file(STRINGS apps/library/public_headers.txt public_headers)
foreach(header IN LISTS public_headers)
  cmake_path(GET header PARENT_PATH directory)
  install(FILES ${header} DESTINATION ${headers}/${directory})
endforeach()
install(EXPORT avrflowTargets NAMESPACE avrflow:: DESTINATION ${package})
write_basic_package_version_file(avrflowConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES apps/library/avrflowConfig.cmake ${PROJECT_BINARY_DIR}/avrflowConfigVersion.cmake
        DESTINATION ${package})

add_custom_command(TARGET avrflow_cli POST_BUILD BYPRODUCTS avrflow.1 avrflow.bash
                   COMMAND avrflow_cli man > avrflow.1
                   COMMAND avrflow_cli completion > avrflow.bash)
install(FILES ${PROJECT_BINARY_DIR}/avrflow.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/avrflow.bash RENAME avrflow
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES README.md CHANGELOG.md TYPE DOC OPTIONAL)
install(DIRECTORY docs TYPE DOC OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The avrflow project")
set(CPACK_PACKAGE_DESCRIPTION "The command, with its models, and the C++ library.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps does not see the libraries that are loaded on first use.
execute_process(COMMAND dpkg-query --search ${format_library_files} OUTPUT_VARIABLE owners ERROR_QUIET)
string(REGEX REPLACE ":[^\n]*\n" ";" owners "${owners}")
list(FILTER owners INCLUDE REGEX ".")
list(JOIN owners ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libeigen3-dev, libfmt-dev, libhwy-dev, \
libtbb-dev, libyaml-cpp-dev, pkg-config")
include(CPack)
