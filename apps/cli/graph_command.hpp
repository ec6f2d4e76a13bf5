// What run and check share: a graph, and the sources of its inputs.
#pragma once

#include "apps/cli/archives.hpp"

namespace avrflow::cli {

class GraphCommand : public Command {
 protected:
  Params get_graph_options();
  /// Whether the command line names a recording or binds an input.
  bool has_sources(const StringList& operands) const {
    return operands.size() > 1 || !assignments_.empty() ||
           archive_arguments_.is_listing_required({});
  }
  /// Sets `graph`, from the first operand.
  void expand_graph(const StringList& operands, const std::string& output = "");
  /// Sets `recordings`, and connects the inputs of `graph`. Without sources it takes stdin.
  void open_sources(const StringList& operands);
  bool is_live();

  FlatGraph graph;
  std::vector<Recording> recordings;
  RecordingOptions input;

 private:
  Overrides overrides_;
  StringList assignments_;
  bool has_bound_pipe_ = false;
  ArchiveArguments archive_arguments_;
};

}  // namespace avrflow::cli
