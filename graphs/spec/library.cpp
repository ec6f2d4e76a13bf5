#include "graphs/spec/graph.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>

#include "graphs/spec/yaml.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow {

// Stops reading once the text exceeds limits::graph_bytes; the parser then rejects it.
Graph read_graph(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(SourceLocation{path}, "cannot open the graph file: {}", std::strerror(errno));
  std::string text;
  std::string chunk(1 << 16, '\0');
  while (file && std::ssize(text) <= limits::max_graph_bytes)
    text.append(chunk, 0, file.read(chunk.data(), std::ssize(chunk)).gcount());
  if (file.bad())
    fail(SourceLocation{path}, "cannot read the graph file: {}", std::strerror(errno));
  return parse_graph(text, path);
}

const std::vector<std::pair<std::string, std::string_view>>& get_shipped_graph_texts() {
  static const std::vector<std::pair<std::string, std::string_view>> texts{
#include "shipped.inc"
  };
  return texts;
}

std::vector<std::string> list_shipped_graph_names() {
  std::vector<std::string> names;
  for (const auto& entry : get_shipped_graph_texts()) names.push_back(entry.first);
  std::ranges::sort(names);
  return names;
}

Graph parse_graph(const std::string& text, const std::string& file) {
  Value root = parse_yaml(text, file);
  root.location.file = file;
  return std::make_shared<GraphSpec>(std::move(root));
}

Graph find_shipped_graph(const std::string& name) {
  for (const auto& [shipped, text] : get_shipped_graph_texts())
    if (shipped == name) return parse_graph(std::string(text), "<" + name + ">");
  return nullptr;
}

Graph load_graph(const std::string& name) {
  std::error_code status_error;
  const auto status = std::filesystem::status(name, status_error);
  if (exists(status) && !is_directory(status)) {
    register_input(name);
    return read_graph(name);
  }
  if (Graph graph = find_shipped_graph(name)) return graph;
  if (is_graph_path(name)) fail(SourceLocation{name}, "there is no such file");
  fail(SourceLocation{name}, "there is no such file or shipped graph{}",
       format_suggestion(name, list_shipped_graph_names()));
}

Graph load_used_graph(const Value& use) {
  return is_graph_path(use.text) ? load_graph(decode_as<Path>(use).name)
                                 : find_shipped_graph(use.text);
}

OutputKind get_output_kind(bool is_model) { return {"model", is_model ? "\nformat: " : ""}; }

void save_graph(const GraphSpec& graph, const std::string& path) {
  OutputFile file(path, get_output_kind(graph.is_model()));
  file.write_bytes(format_yaml(graph.root));
  file.commit_output();
}

}  // namespace avrflow
