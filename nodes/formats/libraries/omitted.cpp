// The readers of a build that leaves out their library.
#include "nodes/formats/arrays/variables.hpp"
#include "nodes/formats/readers.hpp"

namespace avrflow {

namespace {

[[noreturn, maybe_unused]] void reject_format(const SourceLocation& file, std::string_view format,
                                              std::string_view option) {
  fail(file, "this build of avrflow cannot read {}; build it with the CMake option {}", format,
       option);
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param)
#ifndef AVRFLOW_hdf5_PATH
VariableFile list_hdf5_variables(InputPtr input) {
  reject_format(input->get_location(), "HDF5, NWB or MAT 7.3", "AVRFLOW_HDF5");
}
#endif

#ifndef AVRFLOW_mseed_PATH
ReaderPtr open_miniseed(InputPtr input) {
  reject_format(input->get_location(), "miniSEED", "AVRFLOW_MSEED");
}
#endif

#ifndef AVRFLOW_mpg123_PATH
ReaderPtr open_mp3(const std::string& path) {
  reject_format({path}, "MP3 without a Xing frame", "AVRFLOW_MPG123");
}
#endif
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace avrflow
