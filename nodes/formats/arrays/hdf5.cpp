// Lists the data sets of an HDF5 file, which may be an NWB or a MAT 7.3 file.
#include <filesystem>
#include "nodes/contract/limits.hpp"
#include "nodes/formats/arrays/hdf5_array.hpp"

namespace avrflow {

namespace {

struct Hdf5Link {
  std::string path;
  H5L_type_t type;
};

/// The library descends only through hard links.
std::vector<Hdf5Link> list_links(const Hdf5File& file) {
  std::vector<Hdf5Link> links;
  const auto add_link = [](hid_t /*group*/, const char* path, const H5L_info_t* info,
                           void* data) -> herr_t {
    auto& list = *static_cast<std::vector<Hdf5Link>*>(data);
    list.push_back({path, info->type});
    return std::ssize(list) > limits::max_variables;
  };
  if (check_hdf5(AVRFLOW_H5(Lvisit)(file.id, H5_INDEX_NAME, H5_ITER_NATIVE, add_link, &links),
                 file.location) > 0)
    fail(file.location, "the file exceeds the limit of {} objects", limits::max_variables);
  return links;
}

std::vector<Variable> list_hdf5_attributes(const std::shared_ptr<const Hdf5File>& file,
                                           const std::string& path) {
  const Hdf5Lock lock;
  std::vector<std::string> names;
  const auto add_name = [](hid_t /*object*/, const char* name, const H5A_info_t* /*info*/,
                           void* data) {
    static_cast<std::vector<std::string>*>(data)->emplace_back(name);
    return 0;
  };
  check_hdf5(AVRFLOW_H5(Aiterate_by_name)(file->id, path.c_str(), H5_INDEX_NAME, H5_ITER_NATIVE,
                                          nullptr, add_name, &names, H5P_DEFAULT),
             file->location);
  std::vector<Variable> attributes;
  for (const std::string& name : names) {
    const Hdf5Array array{file, path, name};
    attributes.emplace_back(array.describe_array(array.open_object())).path = name;
  }
  return attributes;
}

/// NWB series share their timestamps through soft links. A link counts only if it names a listed
/// data set, so it cannot lead to another file.
void add_soft_link(const Hdf5File& hdf5, const std::string& path, VariableFile& file) {
  std::array<char, 4096> target{};
  check_hdf5(
      AVRFLOW_H5(Lget_val)(hdf5.id, path.c_str(), target.data(), target.size() - 1, H5P_DEFAULT),
      hdf5.location);
  const auto resolved =
      (std::filesystem::path("/" + path).parent_path() / target.data()).lexically_normal();
  if (const Variable* const variable = file.find_variable(resolved.relative_path())) {
    Variable alias = *variable;
    alias.path = path;
    file.add_variable(std::move(alias));
  }
}

}  // namespace

VariableFile list_hdf5_variables(InputPtr input) {
  VariableFile file{.location = input->get_location(), .is_matlab = input->starts_with("MATLAB")};
  const Hdf5Lock lock;
  constexpr unsigned read_only = 0;  // The library's macro for it calls functions.
  const auto hdf5 = std::make_shared<const Hdf5File>(Hdf5File{
      file.location,
      {AVRFLOW_H5(Fopen)(file.location.file.c_str(), read_only, H5P_DEFAULT), file.location},
      file.is_matlab});
  const std::vector<Hdf5Link> links = list_links(*hdf5);
  for (const auto& [path, type] : links) {
    // MATLAB keeps the contents of cells and objects under these names.
    if (type == H5L_TYPE_SOFT || (file.is_matlab && path.starts_with('#'))) continue;
    if (type != H5L_TYPE_HARD) {
      file.external_paths.push_back(path);
      continue;
    }
    const Hdf5Array array{hdf5, path};
    const Hdf5Id object = array.open_object();
    if (AVRFLOW_H5(Iget_type)(object) != H5I_DATASET) continue;
    if (has_external_values(object, file.location)) {
      file.external_paths.push_back(path);
      continue;
    }
    Variable variable = array.describe_array(object);
    variable.path = path;
    file.add_variable(std::move(variable));
  }
  for (const auto& [path, type] : links)
    if (type == H5L_TYPE_SOFT) add_soft_link(*hdf5, path, file);
  file.list_attributes = [hdf5](const std::string& path) {
    return list_hdf5_attributes(hdf5, "/" + path);
  };
  return file;
}

}  // namespace avrflow
