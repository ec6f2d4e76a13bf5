#include "apps/cli/graph_command.hpp"

#include "nodes/formats/io/input_file.hpp"

namespace avrflow::cli {

Params GraphCommand::get_graph_options() {
  return Params{overrides_.create_param("Set a graph parameter, or a node parameter as node.name."),
                param("input", assignments_,
                      "Give an input of the graph its own recording or label file, or - for stdin.")
                    .in("name=file"),
                param("intervals", input.label_file.intervals,
                      "Read the labels as intervals, instead of points at their starts.")} +
         archive_arguments_.params() + input.params();
}

void GraphCommand::expand_graph(const StringList& operands, const std::string& output) {
  graph =
      expand(load_graph(operands[0]), {.settings = overrides_.parse_settings(), .output = output});
}

void GraphCommand::open_sources(const StringList& operands) {
  if (operands.size() > 1 || archive_arguments_.is_listing_required({}))
    recordings = archive_arguments_.open_recordings(std::span(operands).subspan(1), input);
  else if (!graph.inputs.empty() && assignments_.empty())
    recordings = open_recordings({}, input);
  check_has_results(graph);
  if (graph.inputs.empty()) reject_options(input.params(), "on a graph without inputs");
  if (!graph.find_input(Kind::events))
    reject_options(Params{Param{"labels"}} + input.label_file.params(),
                   "on a graph that takes no labels");
  std::vector<InputBinding> bindings;
  for (const std::string& assignment : assignments_) {
    const auto [name, path] = split_assignment(assignment, "--input: expected name=file");
    bindings.push_back({name, path});
    has_bound_pipe_ |= is_stream(path);
  }
  RecordingOptions options = input;
  options.file.is_shared = bindings.size() + recordings.size() > 1;
  bind_inputs(graph, recordings, std::move(bindings), options);
  if (!graph.find_input(Kind::events))
    reject_options(StringList{"labels"}, "where every input of labels has its own file");
}

bool GraphCommand::is_live() {
  return has_bound_pipe_ || std::ranges::any_of(recordings, &Recording::is_live);
}

}  // namespace avrflow::cli
