# Concatenates the report's page and its plotting library into one string, which report.cpp includes.
find_path(AVRFLOW_DYGRAPHS dygraph.min.js PATHS /usr/share/javascript/dygraphs REQUIRED
          DOC "The directory with dygraph.min.js and dygraph.min.css, of dygraphs 2 (libjs-dygraphs)")

function(avrflow_concatenate_files variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(file IN LISTS ARGN)
    file(READ ${file} text)
    string(REGEX REPLACE "/[/*]# sourceMappingURL[^\n]*" "" text "${text}")
    string(APPEND joined "${text}\n")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

set(page_directory ${CMAKE_CURRENT_LIST_DIR})
avrflow_concatenate_files(page_style ${AVRFLOW_DYGRAPHS}/dygraph.min.css ${page_directory}/page.css)
avrflow_concatenate_files(page_library ${AVRFLOW_DYGRAPHS}/dygraph.min.js)
avrflow_concatenate_files(page_script
  ${page_directory}/data.js ${page_directory}/viewer.js ${page_directory}/page.js)
avrflow_concatenate_files(page ${page_directory}/page.html)
file(CONFIGURE OUTPUT generated/page.inc CONTENT "R\"page(${page})page\"" @ONLY)
set_source_files_properties(${page_directory}/../report.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/generated COMPILE_OPTIONS -Wno-overlength-strings)
