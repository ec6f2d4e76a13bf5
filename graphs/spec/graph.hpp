// A graph file, with its top-level structure validated and nothing expanded yet.
#pragma once

#include <memory>

#include "nodes/contract/param.hpp"
#include "nodes/contract/stream.hpp"

namespace avrflow {

/// The newest version of graph and model files that this program reads, and the one it writes.
inline constexpr int format_version = 1;

struct OutputKind;

struct InputSpec {
  Kind kind = Kind::signal;
  std::optional<int> channels;
  std::vector<std::string> select;
  std::optional<double> rate;
  std::vector<std::string> names;
  std::vector<std::string> units;
  std::optional<bool> keep_constant;
  std::optional<double> min_rate;
  std::optional<double> max_rate;

  Params params();
};

struct GraphSpec {
  /// Throws one error that lists every error in the top-level structure.
  explicit GraphSpec(Value document);

  /// A file with a `format` key is a saved model: untrusted data that may not access other files.
  bool is_model() const { return static_cast<bool>(root["format"]); }
  const std::string& get_file() const { return root.location.file; }

  /// A map with `about`, `inputs`, `params`, `nodes` and `outputs`, and for a model, `training`.
  /// Each of `params` is a map with its `type`, `default` and `about`.
  Value root;
};

using Graph = std::shared_ptr<const GraphSpec>;

/// Throws one error that lists all `errors`, unless `errors` is empty.
void throw_if_errors(const std::vector<Error>& errors);

/// Loads the file `name` if it exists, and otherwise the shipped graph `name`.
Graph load_graph(const std::string& name);

inline bool is_graph_path(const std::string& name) {
  return name.find_first_of("./") != std::string::npos;
}

/// The file or shipped graph that a node's `use` names; null if there is no such shipped graph.
Graph load_used_graph(const Value& use);

/// Reads a file without registering it as an input, so that it can be overwritten (a checkpoint).
Graph read_graph(const std::string& path);

/// `file` is the file name in error messages, and the base of relative paths in `text`.
Graph parse_graph(const std::string& text, const std::string& file = "<graph>");

/// The shipped graph of that name, or null.
Graph find_shipped_graph(const std::string& name);

/// The text of each shipped graph, by name.
const std::vector<std::pair<std::string, std::string_view>>& get_shipped_graph_texts();

std::vector<std::string> list_shipped_graph_names();

/// Writes the file atomically.
void save_graph(const GraphSpec& graph, const std::string& path);

/// The kind of output file that `save_graph` writes.
OutputKind get_output_kind(bool is_model);

/// Such as "0.1.0".
const char* get_version();

}  // namespace avrflow
