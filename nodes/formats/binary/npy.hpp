// The header of NumPy's array files.
#pragma once

#include "nodes/formats/binary/samples.hpp"
#include "nodes/formats/io/input_file.hpp"

namespace avrflow {

struct NpyHeader {
  std::string dtype;  ///< Such as "<f4"; "[" for a structured one.
  std::vector<Index> shape;
  bool is_column_major = false;

  /// Unset unless the dtype is a real number of up to 64 bits.
  std::optional<SampleType> get_sample_type() const;
};

NpyHeader read_npy_header(InputFile& input);

}  // namespace avrflow
