#include "graphs/plan/input.hpp"
#include "graphs/plan/plan.hpp"
#include "nodes/formats/io/text.hpp"

namespace avrflow {

namespace {

constexpr int max_assumed_channel_count = 32;

class DeclaredSource : public Source {
 public:
  explicit DeclaredSource(std::vector<StreamType> types) : types_(std::move(types)) {}
  Shape prepare(const Context& /*context*/) override { return {.out = types_}; }
  SupplyResult supply_frames(Range /*frames*/, std::span<const Output> /*out*/) override {
    return {0, true};
  }

 private:
  std::vector<StreamType> types_;
};

/// The channel names that nodes ask for.
std::vector<std::string> list_requested_names(const FlatGraph& graph) {
  std::vector<std::string> names;
  for (const FlatNode& node : graph.nodes) {
    if (node.type == &get_input_node_type() || !node.params["channels"]) continue;
    for (const std::string& name : decode_as<std::vector<std::string>>(node.params["channels"]))
      if (!parse_integer(name) && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

struct InputFormat {
  double rate;
  int channel_count;  ///< For an input that declares none.
};

/// `inputs` has the spec for each port.
std::unique_ptr<Source> create_source(const FlatGraph& graph, std::span<const InputSpec> inputs,
                                      InputFormat format) {
  std::vector<StreamType> types;
  for (const InputSpec& input : inputs) {
    StreamType& type = types.emplace_back(StreamType{.kind = Kind::events,
                                                     .clock = {format.rate},
                                                     .names = {"event"},
                                                     .has_label_classes = true});
    if (input.kind != Kind::signal) continue;
    type = {Kind::signal, type.clock,
            input.select.empty() ? list_requested_names(graph) : input.select};
    const int channel_count = input.channels.value_or(
        std::max(format.channel_count, input.select.empty() ? 1 : type.width()));
    while (type.width() < channel_count) type.names.push_back(std::to_string(type.width()));
    type.names.resize(channel_count);
  }
  return std::make_unique<DeclaredSource>(std::move(types));
}

bool is_accepted(const FlatGraph& graph, std::unique_ptr<Source> source) try {
  Job job;
  job.recording_count = std::numeric_limits<int>::max();
  const Plan plan(graph, job, std::move(source));
  return true;
} catch (const Error&) {
  return false;
}

/// A usual rate, those of the nested models, and then extreme ones.
std::vector<double> list_candidate_rates(const FlatGraph& graph) {
  std::vector<double> rates{1000};
  for (const FlatNode& node : graph.nodes)
    if (node.type == &get_input_node_type() && node.params["rate"] && rates.size() < 4)
      rates.push_back(decode_as<double>(node.params["rate"]));
  rates.insert(rates.end(), {48'000, 500'000, 1});
  return rates;
}

}  // namespace

std::unique_ptr<Source> create_declared_source(const FlatGraph& graph, std::optional<double> rate,
                                               std::optional<int> channels) {
  std::vector<InputSpec> inputs{{}, {Kind::events}};
  bool has_open_channels = false;
  for (const int i : list_input_nodes(graph)) {
    const int port = graph.nodes[i].in[0].port;
    inputs.resize(std::max<std::size_t>(inputs.size(), port + 1));
    InputSpec& input = inputs[port] = infer_input_spec(graph, i);
    if (channels) input.channels = channels;
    if (!rate) rate = input.rate;
    has_open_channels |= input.kind == Kind::signal && !input.channels;
  }
  const std::vector<double> rates = rate ? std::vector{*rate} : list_candidate_rates(graph);
  // Planning opens the files of source nodes, and a pipe opens only once.
  const bool has_sources = std::ranges::any_of(
      graph.nodes, [](const FlatNode& node) { return node.type && node.in.empty(); });
  const int max_channel_count = has_open_channels ? max_assumed_channel_count : 1;
  for (int count = 1; count <= max_channel_count && !has_sources && (!rate || has_open_channels);
       ++count)
    for (const double candidate : rates)
      if (is_accepted(graph, create_source(graph, inputs, {candidate, count})))
        return create_source(graph, inputs, {candidate, count});
  return create_source(graph, inputs, {rates[0], 1});
}

}  // namespace avrflow
