// A file of named arrays: MAT, HDF5 or NPZ. Its signals and labels are found by the same rules.
#pragma once

#include <array>
#include <functional>
#include "nodes/formats/readers.hpp"

namespace avrflow {

/// Reads parts of an array, which is seen as rows that are contiguous in storage.
class ArraySource {
 public:
  virtual ~ArraySource() = default;
  /// Returns the packed values, which are valid until the next call.
  virtual const char* read_values(Range rows, Range columns) = 0;
  /// A read is efficient if it is aligned with this many rows and columns.
  std::array<Index, 2> chunk_shape{1, 1};
};

/// An array of numbers, or of texts.
struct Variable {
  std::string path;  ///< With / between its parts.
  std::vector<Index> shape;
  bool is_column_major = false;
  SampleType type;                                            ///< In storage.
  bool is_integer = false;                                    ///< As declared.
  std::function<std::unique_ptr<ArraySource>()> open_source;  ///< Set for numbers.
  std::function<std::vector<std::string>()> read_texts;       ///< Set for texts.

  std::string get_name() const { return path.substr(path.rfind('/') + 1); }
  std::string get_parent() const {
    return path.substr(0, std::max<std::size_t>(path.rfind('/') + 1, 1) - 1);
  }
  /// The number of values. It does not overflow.
  double count_values() const;
  /// The dimensions other than 1, in storage order, and padded to at least 2.
  std::vector<Index> get_storage_shape() const;
  Index get_max_length() const { return std::ranges::max(get_storage_shape()); }
};

struct VariableFile {
  SourceLocation location;
  std::vector<Variable> variables;
  /// Lists the attributes of a group or a variable.
  std::function<std::vector<Variable>(const std::string& path)> list_attributes;
  /// The paths that refer to other files. They are never followed.
  std::vector<std::string> external_paths;
  bool is_matlab = false;

  void add_variable(Variable variable);
  const Variable* find_variable(const std::string& path) const;
  /// Returns the values in storage order.
  std::vector<double> read_numbers(const Variable& variable) const;

  /// Returns the variable that `request` names, by its path or the end of that; a group stands for
  /// one of its `members`. Without a request, returns the only one of `candidates`.
  const Variable& select_variable(const std::string& request,
                                  std::span<const Variable* const> candidates,
                                  std::initializer_list<std::string_view> members,
                                  const std::string& setting) const;
};

using NameList = std::initializer_list<std::string_view>;

inline const NameList time_names{"t", "time", "times", "timestamps", "ts", "timems", "timesec"};

/// The attributes and the neighbours of a variable, which describe it.
class VariableContext {
 public:
  VariableContext(const VariableFile& file, const Variable& variable);

  /// Returns the nearest one that has one of `names`, and is accepted. A name may differ in case
  /// and in punctuation, and may include the variable's own.
  const Variable* find_nearest(NameList names,
                               const std::function<bool(const Variable&)>& is_accepted) const;
  std::optional<double> find_number(NameList names) const;
  /// Empty unless there are exactly `count`.
  std::vector<std::string> find_texts(NameList names, Index count) const;
  /// The date from which the times of an NWB file count, or that a file states as its start.
  std::optional<StartTime> find_start_time() const;

 private:
  const VariableFile& file_;
  std::string own_name_;
  std::vector<Variable> neighbours_;  ///< Nearest first.
};

/// In lower case, with only letters and digits.
std::string normalise_variable_name(std::string_view name);
bool has_label_name(const Variable& variable);
bool has_time_name(const Variable& variable);

VariableFile list_mat_variables(InputPtr input);
VariableFile list_hdf5_variables(InputPtr input);
VariableFile list_npz_variables(InputPtr input);
VariableFile list_npy_variables(InputPtr input);

class LabelList;

ReaderPtr open_variable(const VariableFile& file, const ReadOptions& options);
void read_variable_labels(const VariableFile& file, LabelList& list);

}  // namespace avrflow
