// The numbers and texts in a data set or an attribute of an HDF5 file.
#pragma once

#include "nodes/formats/arrays/hdf5_library.hpp"
#include "nodes/formats/arrays/variables.hpp"

namespace avrflow {

struct Hdf5File {
  SourceLocation location;
  Hdf5Id id;
  bool is_matlab;
};

/// A data set or, if `attribute` is not empty, that attribute of the object at `path`.
struct Hdf5Array {
  std::shared_ptr<const Hdf5File> file;
  std::string path;
  std::string attribute;

  Hdf5Id open_object() const;
  /// `object` is from `open_object`. The variable has no path, and no values unless they are
  /// numbers or texts.
  Variable describe_array(hid_t object) const;
};

/// Whether a data set's values lie in other files.
bool has_external_values(hid_t dataset, const SourceLocation& file);

}  // namespace avrflow
