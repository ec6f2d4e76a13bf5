// Invariant: output is bit-identical for any block size and thread count, from a file or a pipe.
#include <set>

#include "nodes/catalogue.hpp"
#include "tests/catch.hpp"
#include "tests/invariants/cases.hpp"
#include "tests/invariants/whole.hpp"

namespace avrflow::testing {
namespace {

struct ExecutionConfig {
  Index block_size = 0;
  int thread_count = 1;
  Index max_frames_per_read = 0;
  bool live = false;
};

const std::vector<ExecutionConfig> execution_configs{{1, 1},        {7, 1},      {4096, 1},
                                                     {1, 3},        {7, 2},      {4096, 4},
                                                     {4096, 1, 40}, {0, 3, 700}, {0, 2, 90, true}};

/// Suppresses warnings, such as those about gaps, during its lifetime.
struct WarningSuppressor {
  WarningSuppressor() {
    on_warning([](const std::string& /*message*/) {});
  }
  ~WarningSuppressor() { on_warning({}); }
};

std::vector<Collected> run_with_config(const std::string& text, TestData data,
                                       ExecutionConfig config) {
  data.max_frames_per_read = config.max_frames_per_read;
  data.live = config.live;
  return run_yaml(text, data, {.threads = config.thread_count, .block = config.block_size});
}

std::string describe_config(ExecutionConfig config) {
  return fmt::format("blocks of {}, {} threads, reads of up to {}{}", config.block_size,
                     config.thread_count, config.max_frames_per_read,
                     config.live ? " from a pipe" : "");
}

/// Returns all output bytes of a run, or a training error message (the input may be too short).
std::string serialize_run_result(const GraphFixture& fixture, const TestData& data,
                                 ExecutionConfig config) {
  try {
    std::string bytes;
    for (const Collected& stream : run_with_config(fixture.text, data, config))
      bytes += serialize_stream(stream);
    return bytes + fixture.consume_sink_file();
  } catch (const Error& error) {
    if (fixture.text.find("use: train") == std::string::npos) throw;
    return error.what();
  }
}

/// Returns input lengths 0, 1 and 2, and those at and just above the last node's context lengths.
std::set<Index> get_boundary_lengths(const std::string& text) {
  const TestData data = create_test_signal(1);
  const PlannedGraph planned(text, data);
  std::set<Index> lengths{0, 1, 2};
  const Shape& shape = planned.plan.stages.back().shape;
  for (const Index context_length : {shape.after, shape.lag, shape.before + shape.after})
    lengths.insert({context_length, context_length + 1, context_length + 2});
  return lengths;
}

bool has_nontrivial_output(const Collected& stream) {
  const auto has_values = [](const Samples& x) {
    return std::ranges::count_if(x, [](float v) { return std::isnormal(v); }) > 10;
  };
  return std::ranges::any_of(stream.channels, has_values) || stream.events.size() > 10 ||
         stream.get_row_count() > 0;
}

/// Runs the graph with each of `configs`, and compares each output with ReferenceExecutor's.
void check_against_reference(const std::string& text, const TestData& data,
                             std::span<const ExecutionConfig> configs) {
  const auto sources = run_yaml(format_test_graph("it: {use: map, in: signal}", "it, truth"), data);
  std::vector<std::vector<Collected>> streamed;
  for (const ExecutionConfig config : configs)
    streamed.push_back(run_with_config(text, data, config));
  for (const bool scatter : {false, true}) {
    const PlannedGraph planned(text, data);
    const ReferenceExecutor reference(planned.plan, sources[0], sources[1], scatter);
    for (std::size_t config_index = 0; config_index < configs.size(); ++config_index) {
      for (std::size_t i = 0; i < planned.graph.outputs.size(); ++i) {
        const auto& [name, wire] = planned.graph.outputs[i];
        INFO(name << ", " << describe_config(configs[config_index])
                  << (scatter ? ", scattered" : ""));
        const bool identical =
            serialize_stream(streamed[config_index][i]) == serialize_stream(reference[wire]);
        REQUIRE(identical);
      }
    }
  }
}

/// Returns a graph whose signals branch, change rate and recombine, followed by event nodes.
std::string create_random_graph(Random random) {
  struct Branch {
    std::string name;
    double rate;
  };
  std::vector<Branch> branches{{"signal", 360}};
  std::string nodes;
  std::string outputs;
  int node_count = 0;
  const auto add_node = [&](const std::string& node, const std::string& in) {
    std::string name = fmt::format("n{}", node_count++);
    nodes += fmt::format("\n  {}: {{in: {}, use: {}}},", name, in, node);
    outputs += name + ", ";
    return name;
  };
  const auto pick_branch = [&] { return branches[random.draw_index(std::ssize(branches))]; };

  for (int i = 0; i < 10; ++i) {
    const Branch source_branch = pick_branch();
    Branch other_branch = pick_branch();
    while (other_branch.rate != source_branch.rate) other_branch = pick_branch();
    const Index size = 1 + random.draw_index(40);
    const double rate = std::array{90, 180, 250, 360}.at(random.draw_index(4));
    const std::vector<std::pair<std::string, double>> choices{
        {fmt::format("fir, taps: [{}], ahead: {}", format_random_numbers(size, ", ", i),
                     random.draw_index(size)),
         source_branch.rate},
        {fmt::format("mend, longest: {}", size), source_branch.rate},
        {fmt::format("normalise, span: {}", 10 * size), source_branch.rate},
        {fmt::format("iir, high: {}", source_branch.rate / 5), source_branch.rate},
        {"edge", source_branch.rate},
        {"decimate, factor: 2", source_branch.rate / 2},
        {"bands, count: 1, hop: 2, window: 64", source_branch.rate / 2},
        {fmt::format("resample, rate: {}", rate), rate}};
    const auto& [node, new_rate] = choices[random.draw_index(std::ssize(choices))];
    if (i > 2 && random.draw_bernoulli(0.4))
      branches.push_back({add_node("combine, operation: sum",
                                   fmt::format("[{}, {}]", source_branch.name, other_branch.name)),
                          source_branch.rate});
    else
      branches.push_back({add_node(node, source_branch.name), new_rate});
  }
  const std::string first = add_node("threshold, level: 0.3, spacing: 50ms", pick_branch().name);
  const std::string second = add_node("threshold, level: 0.3, zone: 20ms", pick_branch().name);
  const std::string gated =
      add_node("gate, within: 9", fmt::format("{{events: {}, by: {}}}", first, second));
  add_node("interval", add_node("merge, within: 4", fmt::format("[{}, truth, {}]", gated, second)));
  return format_test_graph(nodes + "\n  ", outputs);
}

bool is_stream_transform(const NodeCase& node_case) {
  const NodeType& type = *find_node_type(node_case.node);
  return !type.inputs.empty() && !type.outputs.empty() && !node_case.is_multi_pass;
}

TEST_CASE("every node of the catalogue has an invariant test case") {
  std::set<std::string> covered;
  for (const NodeCase& node_case : list_node_cases()) {
    const FlatGraph graph =
        expand(parse_graph(GraphFixture(node_case, create_test_signal(1)).text));
    if (graph.nodes.back().type->name == node_case.node) covered.insert(node_case.node);
  }
  for (const NodeType& type : get_catalogue()) {
    INFO("add a case for " << type.name << " to tests/invariants/cases.hpp");
    CHECK(covered.contains(type.name));
  }
}

TEST_CASE("every node's output is bit-identical for any block size and thread count") {
  const WarningSuppressor suppressor;
  const NodeCase node_case = GENERATE(from_range(list_node_cases()));
  INFO(node_case.nodes);
  constexpr Index long_length = 4500;
  std::set<Index> lengths =
      get_boundary_lengths(GraphFixture(node_case, create_test_signal(1)).text);
  lengths.insert(long_length);
  for (const Index length : lengths) {
    const TestData data = create_test_signal(length, length % 3 == 0);
    const GraphFixture fixture(node_case, data);
    if (length == long_length)
      CHECK(std::ranges::all_of(run_yaml(fixture.text, data), has_nontrivial_output));
    const std::string expected = serialize_run_result(fixture, data, {1 << 20});
    for (const ExecutionConfig config : execution_configs) {
      if (config.live && node_case.is_multi_pass) continue;
      INFO(length << " samples, " << describe_config(config));
      const bool identical = serialize_run_result(fixture, data, config) == expected;
      REQUIRE(identical);
    }
  }
}

TEST_CASE("every stream-transforming node matches the reference executor") {
  const WarningSuppressor suppressor;
  const NodeCase node_case = GENERATE(filter(&is_stream_transform, from_range(list_node_cases())));
  INFO(node_case.nodes);
  // Long enough that the runtime splits an expensive node across threads, by range and by tick.
  const TestData data = create_test_signal(25'000);
  check_against_reference(GraphFixture(node_case, data).text, data,
                          std::array{ExecutionConfig{1 << 20, 3}, ExecutionConfig{8000, 3}});
}

TEST_CASE("random graphs match the reference executor") {
  const WarningSuppressor suppressor;
  const int seed = GENERATE(range(0, 40));
  Random random(seed);
  const std::string text = create_random_graph(random[0]);
  const Index length = 1 + random.draw_index(seed % 4 == 0 ? 60 : 2000);
  INFO(length << " samples through\n" << text);
  check_against_reference(text, create_test_signal(length, seed % 2 == 0), execution_configs);
}

}  // namespace
}  // namespace avrflow::testing
