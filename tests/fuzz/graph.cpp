// Graph and model files, from their text to a plan that is ready to run.
#include "graphs/spec/graph.hpp"
#include "graphs/plan/plan.hpp"
#include "tests/fuzz/fuzz.hpp"

void avrflow::fuzz::fuzz_input(std::string_view bytes) {
  // Skip inputs with path separators, so that a graph names only files in the working directory.
  if (bytes.find_first_of("/\\") != std::string_view::npos) return;
  run_allowing_errors([&] {
    const FlatGraph graph = expand(parse_graph(std::string(bytes)));
    Job job;
    const Plan plan(graph, job, create_declared_source(graph));
  });
}
