#include "graphs/plan/input.hpp"

#include "graphs/spec/graph.hpp"

namespace avrflow {
namespace {

/// A resampling factor above these limits indicates a wrong sample rate or time unit.
constexpr double max_upsampling = 16;
constexpr double max_downsampling = 400;

void check_rate(double rate, double expected_rate, const InputSpec& spec) {
  const double min_rate = spec.min_rate.value_or(expected_rate / max_upsampling);
  const double max_rate = spec.max_rate.value_or(expected_rate * max_downsampling);
  const auto is_plausible = [&](double candidate_rate) {
    return candidate_rate >= min_rate && candidate_rate <= max_rate;
  };
  if (is_plausible(rate)) return;
  const std::string mismatch = fmt::format(
      "the recording's rate of {:g} Hz is implausible for the model, which takes {:g} to {:g} Hz",
      rate, min_rate, max_rate);
  if (rate < 1 && 1 / rate >= expected_rate / 4 && is_plausible(1 / rate))
    fail("{}; if that is the sampling interval, give {}", mismatch,
         Setting{"rate", fmt::format("{:g}", 1 / rate)});
  if (is_plausible(rate * 1e3))
    fail("{}; if its times are in ms, or its rate in kHz, the rate is {:g} Hz: give {} or {}",
         mismatch, rate * 1e3, Setting{"time_unit", "ms"},
         Setting{"rate", fmt::format("{:g}", rate * 1e3)});
  if (is_plausible(rate / 1e3))
    fail("{}; if its time unit is 1000 times as long, the rate is {:g} Hz: check {} and {}",
         mismatch, rate / 1e3, Setting{"time_unit"}, Setting{"rate"});
  fail("{}; check {} and {}", mismatch, Setting{"rate"}, Setting{"time_unit"});
}

class GraphInput : public Node {
 public:
  Params params() override { return spec_.params(); }

  Shape prepare(const Context& context) override {
    const StreamType& type = context.in[0];
    if (type.kind != spec_.kind)
      fail("the input takes {}, but is given {}", encode(spec_.kind).text, encode(type.kind).text);
    if (type.has_samples() && spec_.channels && type.width() != *spec_.channels)
      fail("the input takes {} channel{}, but is given {} ({}); choose with {}", *spec_.channels,
           *spec_.channels == 1 ? "" : "s", type.width(), join_names(type.names),
           Setting{"channels"});
    if (const auto rate = type.clock.get_frame_rate(); rate && spec_.rate && type.has_samples())
      check_rate(*rate, *spec_.rate, spec_);
    return {.out = {type}, .passes = true};
  }

 private:
  InputSpec spec_;
};

}  // namespace

const NodeType& get_input_node_type() {
  static const std::vector<Kind> all_kinds{Kind::signal, Kind::windows, Kind::events,
                                           Kind::records};
  static const NodeType type{"input",          "",   {{"in", all_kinds}}, {{"out", all_kinds}},
                             make<GraphInput>, true, NodeRole::other,     true};
  return type;
}

std::vector<int> list_input_nodes(const FlatGraph& graph) {
  std::vector<int> indices;
  for (int i = 0; i < std::ssize(graph.nodes); ++i)
    if (graph.nodes[i].type == &get_input_node_type() && graph.nodes[i].in[0].node == 0)
      indices.push_back(i);
  return indices;
}

InputSpec infer_input_spec(const FlatGraph& graph, int node_index) {
  enum class Route { none, filtered, direct };
  std::vector<Route> routes(graph.nodes.size());
  routes[node_index] = Route::direct;
  auto input = decode_as<InputSpec>(graph.nodes[node_index].params);
  for (std::size_t i = node_index + 1; i < graph.nodes.size(); ++i) {
    const FlatNode& node = graph.nodes[i];
    if (std::ranges::all_of(node.in, [&](Wire in) { return routes[in.node] == Route::none; }))
      continue;
    const bool is_input = node.type == &get_input_node_type();
    // The node that resamples an input has that input's name.
    routes[i] = is_input || node.name == graph.nodes[node.in[0].node].name ? routes[node.in[0].node]
                                                                           : Route::filtered;
    if (!is_input) continue;
    const auto nested = decode_as<InputSpec>(node.params);
    if (nested.keep_constant) input.keep_constant = nested.keep_constant;
    // A single channel is still the same channel after any filter.
    if ((routes[i] == Route::direct || input.channels == 1) && nested.channels &&
        input.channels.value_or(*nested.channels) == nested.channels && input.select.empty() &&
        input.names.empty())
      std::tie(input.channels, input.select, input.names, input.units) =
          std::tie(nested.channels, nested.select, nested.names, nested.units);
  }
  return input;
}

}  // namespace avrflow
