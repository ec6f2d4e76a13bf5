// Calls to the HDF5 library, with errors as exceptions and identifiers that close themselves.
#pragma once

#include <hdf5.h>

#include <mutex>
#include <utility>

#include "nodes/contract/diagnostics/error.hpp"
#include "nodes/formats/libraries/shared_library.hpp"

#define AVRFLOW_H5(name) AVRFLOW_SYMBOL(hdf5, H5##name)

namespace avrflow {

/// Every call needs one, since the library may be built without thread safety.
class Hdf5Lock {
 public:
  // The library keeps this setting for each thread.
  Hdf5Lock() { AVRFLOW_H5(Eset_auto2)(H5E_DEFAULT, nullptr, nullptr); }

 private:
  static inline std::recursive_mutex mutex;
  std::scoped_lock<std::recursive_mutex> lock_{mutex};
};

/// Returns `result`, or throws the library's innermost message if it is negative.
template <class Result>
Result check_hdf5(Result result, const SourceLocation& file) {
  if (result >= 0) return result;
  std::string cause;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) {
    if (depth == 0 || std::string_view(error->desc).starts_with("required filter"))
      *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  AVRFLOW_H5(Ewalk2)(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  fail(file, "cannot read the HDF5 data: {}", cause);
}

class Hdf5Id {
 public:
  Hdf5Id(hid_t id, const SourceLocation& file) : id_(check_hdf5(id, file)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): the library is already loaded
  ~Hdf5Id() {
    const Hdf5Lock lock;
    if (id_ >= 0) AVRFLOW_H5(Idec_ref)(id_);
  }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace avrflow
