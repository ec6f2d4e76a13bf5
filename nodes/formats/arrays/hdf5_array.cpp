#include "nodes/formats/arrays/hdf5_array.hpp"

#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/text.hpp"
#include "nodes/formats/libraries/inflater.hpp"

namespace avrflow {

namespace {

/// The properties that data sets and attributes have in common.
class Hdf5Values {
 public:
  Hdf5Values(const Hdf5Array& array, hid_t object)
      : location_(array.file->location),
        object_(object),
        is_attribute_(!array.attribute.empty()),
        space_((is_attribute_ ? AVRFLOW_H5(Aget_space) : AVRFLOW_H5(Dget_space))(object),
               location_),
        type_((is_attribute_ ? AVRFLOW_H5(Aget_type) : AVRFLOW_H5(Dget_type))(object), location_) {}

  hid_t get_space() const { return space_; }
  H5T_class_t get_class() const { return AVRFLOW_H5(Tget_class)(type_); }
  Hdf5Id get_memory_type() const {
    return {AVRFLOW_H5(Tget_native_type)(type_, H5T_DIR_ASCEND), location_};
  }

  std::vector<Index> get_shape() const {
    if (AVRFLOW_H5(Sget_simple_extent_type)(space_) == H5S_NULL) return {0};
    std::array<hsize_t, H5S_MAX_RANK> lengths{};
    const int rank =
        check_hdf5(AVRFLOW_H5(Sget_simple_extent_dims)(space_, lengths.data(), nullptr), location_);
    std::vector<Index> shape(rank);
    for (int i = 0; i < rank; ++i)
      shape[i] = static_cast<Index>(std::min<hsize_t>(lengths.at(i), Index{1} << 60));
    return shape;
  }

  std::optional<SampleType> get_sample_type() const {
    // h5py stores booleans as an enumeration.
    if (get_class() != H5T_INTEGER && get_class() != H5T_FLOAT && get_class() != H5T_ENUM)
      return std::nullopt;
    const SampleType type{get_class() == H5T_FLOAT                       ? 'f'
                          : AVRFLOW_H5(Tget_sign)(type_) == H5T_SGN_NONE ? 'u'
                                                                         : 's',
                          static_cast<int>(AVRFLOW_H5(Tget_size)(get_memory_type()))};
    return type.is_valid() ? std::optional(type) : std::nullopt;
  }

  std::string read_all(hid_t memory_type) const {
    const double byte_count = Variable{.shape = get_shape()}.count_values() *
                              static_cast<double>(AVRFLOW_H5(Tget_size)(memory_type));
    if (byte_count > limits::max_expansion_bytes)
      fail(location_, "an attribute or a text has {:.0f} bytes, and the limit is {}", byte_count,
           limits::max_expansion_bytes);
    std::string bytes(static_cast<std::size_t>(byte_count), '\0');
    check_hdf5(is_attribute_ ? AVRFLOW_H5(Aread)(object_, memory_type, bytes.data())
                             : AVRFLOW_H5(Dread)(object_, memory_type, H5S_ALL, H5S_ALL,
                                                 H5P_DEFAULT, bytes.data()),
               location_);
    return bytes;
  }

  std::vector<std::string> read_strings() const {
    const Hdf5Id type = get_memory_type();
    const std::string bytes = read_all(type);
    const std::size_t width = AVRFLOW_H5(Tget_size)(type);
    const bool has_pointers = AVRFLOW_H5(Tis_variable_str)(type) > 0;
    std::vector<std::string> texts;
    for (std::size_t i = 0; i < bytes.size(); i += width) {
      std::string& text = texts.emplace_back(bytes.substr(i, width));
      if (!has_pointers) continue;
      auto* const pointer = std::bit_cast<char*>(decode_unsigned(text));
      text = pointer ? pointer : "";
      AVRFLOW_H5(free_memory)(pointer);
    }
    return texts;
  }

  /// MATLAB stores each row of characters as a column of UTF-16 units.
  std::vector<std::string> read_matlab_characters(Index row_count) const {
    const std::string bytes = read_all(*AVRFLOW_H5(T_STD_U16LE_g));
    std::vector<std::string> texts(std::clamp<Index>(row_count, 1, std::ssize(bytes) + 1));
    for (std::size_t i = 0; i < bytes.size() / 2; ++i)
      texts[i % texts.size()] += bytes.substr(2 * i, 2);
    for (std::string& text : texts) text = convert_to_utf8(text, "UTF-16LE");
    return texts;
  }

 private:
  const SourceLocation& location_;
  hid_t object_;
  bool is_attribute_;
  Hdf5Id space_;
  Hdf5Id type_;
};

class Hdf5Source : public ArraySource {
 public:
  explicit Hdf5Source(Hdf5Array array)
      : array_(std::move(array)),
        object_(array_.open_object()),
        values_(array_, object_),
        memory_type_(values_.get_memory_type()),
        value_bytes_(static_cast<Index>(AVRFLOW_H5(Tget_size)(memory_type_))),
        shape_(values_.get_shape()) {
    for (std::size_t i = 0; i < shape_.size(); ++i)
      if (shape_[i] != 1) axes_.push_back(i);
    if (array_.attribute.empty()) inspect_storage();
  }

  const char* read_values(Range rows, Range columns) override {
    const Hdf5Lock lock;
    if (!array_.attribute.empty() || shape_.empty())
      return (bytes_ = values_.read_all(memory_type_)).data();
    std::vector<hsize_t> starts(shape_.size(), 0);
    std::vector<hsize_t> counts(shape_.size(), 1);
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      starts[axes_[i]] = (i == 0 ? rows : columns).begin;
      counts[axes_[i]] = (i == 0 ? rows : columns).size();
    }
    const SourceLocation& location = array_.file->location;
    const Hdf5Id memory_space(
        AVRFLOW_H5(Screate_simple)(static_cast<int>(counts.size()), counts.data(), nullptr),
        location);
    bytes_.resize(rows.size() * columns.size() * value_bytes_);
    check_hdf5(AVRFLOW_H5(Sselect_hyperslab)(values_.get_space(), H5S_SELECT_SET, starts.data(),
                                             nullptr, counts.data(), nullptr),
               location);
    check_hdf5(AVRFLOW_H5(Dread)(object_, memory_type_, memory_space, values_.get_space(),
                                 H5P_DEFAULT, bytes_.data()),
               location);
    return bytes_.data();
  }

 private:
  void inspect_storage() {
    const SourceLocation& location = array_.file->location;
    const auto get_byte_count = [&](std::vector<Index> shape) {
      return Variable{.shape = std::move(shape)}.count_values() * static_cast<double>(value_bytes_);
    };
    check_expansion(get_byte_count(shape_),
                    static_cast<Index>(AVRFLOW_H5(Dget_storage_size)(object_)), location);
    const Hdf5Id properties(AVRFLOW_H5(Dget_create_plist)(object_), location);
    std::array<hsize_t, H5S_MAX_RANK> chunk{};
    if (AVRFLOW_H5(Pget_nfilters)(properties) <= 0) return;
    const int rank =
        check_hdf5(AVRFLOW_H5(Pget_chunk)(properties, H5S_MAX_RANK, chunk.data()), location);
    if (get_byte_count({chunk.begin(), chunk.begin() + rank}) > limits::max_loaded_bytes)
      fail(location, "a chunk of {} exceeds the limit of {} bytes", array_.path,
           limits::max_loaded_bytes);
    for (std::size_t i = 0; i < std::min<std::size_t>(axes_.size(), 2); ++i)
      chunk_shape.at(i) = std::max<Index>(static_cast<Index>(chunk.at(axes_[i])), 1);
  }

  Hdf5Array array_;
  Hdf5Id object_;
  Hdf5Values values_;
  Hdf5Id memory_type_;
  Index value_bytes_;
  std::vector<Index> shape_;
  std::vector<std::size_t> axes_;  ///< Those whose length is not 1.
  std::string bytes_;
};

std::string read_matlab_class(const Hdf5Array& array, hid_t object) {
  if (!array.file->is_matlab || !array.attribute.empty()) return "";
  if (AVRFLOW_H5(Aexists)(object, "MATLAB_empty") > 0) return "empty";
  if (AVRFLOW_H5(Aexists)(object, "MATLAB_class") <= 0) return "";
  const Hdf5Id attribute(AVRFLOW_H5(Aopen)(object, "MATLAB_class", H5P_DEFAULT),
                         array.file->location);
  const auto names = Hdf5Values({array.file, "", "MATLAB_class"}, attribute).read_strings();
  return names.empty() ? "" : names[0].substr(0, names[0].find('\0'));
}

/// Empty unless each cell holds a text.
std::vector<std::string> read_matlab_cells(const Hdf5Array& array, const Hdf5Values& cells) {
  const std::string references = cells.read_all(*AVRFLOW_H5(T_STD_REF_OBJ_g));
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < references.size(); i += sizeof(hobj_ref_t)) {
    const Hdf5Id cell(
        AVRFLOW_H5(Rdereference2)(array.file->id, H5P_DEFAULT, H5R_OBJECT, &references[i]),
        array.file->location);
    if (read_matlab_class(array, cell) != "char" || has_external_values(cell, array.file->location))
      return {};
    texts.push_back(Hdf5Values(array, cell).read_matlab_characters(1)[0]);
  }
  return texts;
}

}  // namespace

Hdf5Id Hdf5Array::open_object() const {
  return {attribute.empty() ? AVRFLOW_H5(Oopen)(file->id, path.c_str(), H5P_DEFAULT)
                            : AVRFLOW_H5(Aopen_by_name)(file->id, path.c_str(), attribute.c_str(),
                                                        H5P_DEFAULT, H5P_DEFAULT),
          file->location};
}

Variable Hdf5Array::describe_array(hid_t object) const {
  const Hdf5Values values(*this, object);
  Variable variable{.shape = values.get_shape(), .is_column_major = file->is_matlab};
  if (file->is_matlab) std::ranges::reverse(variable.shape);
  const std::string matlab_class = read_matlab_class(*this, object);
  if (matlab_class == "char") variable.shape.resize(1, 1);
  if (values.get_class() == H5T_STRING || matlab_class == "char" || matlab_class == "cell") {
    variable.read_texts = [array = *this, matlab_class, shape = variable.shape] {
      const Hdf5Lock lock;
      const Hdf5Id opened = array.open_object();
      const Hdf5Values texts(array, opened);
      return matlab_class == "char"   ? texts.read_matlab_characters(shape[0])
             : matlab_class == "cell" ? read_matlab_cells(array, texts)
                                      : texts.read_strings();
    };
  } else if (const auto type = values.get_sample_type(); type && matlab_class != "empty") {
    variable.type = *type;
    variable.is_integer = type->kind != 'f';
    variable.open_source = [array = *this] {
      const Hdf5Lock lock;
      return std::make_unique<Hdf5Source>(array);
    };
  }
  return variable;
}

bool has_external_values(hid_t dataset, const SourceLocation& file) {
  const Hdf5Id properties(AVRFLOW_H5(Dget_create_plist)(dataset), file);
  return AVRFLOW_H5(Pget_external_count)(properties) != 0 ||
         AVRFLOW_H5(Pget_layout)(properties) == H5D_VIRTUAL;
}

}  // namespace avrflow
