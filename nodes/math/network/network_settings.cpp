#include "nodes/math/network/network_settings.hpp"

#include <fast_float/fast_float.h>

#include "nodes/contract/limits.hpp"

namespace avrflow {
namespace {

std::vector<float> parse_weights(std::string_view text) {
  std::vector<float> weights;
  const char* const end = text.data() + text.size();
  for (const char* cursor = text.data(); cursor != end;) {
    if (*cursor == ' ' || *cursor == '\n' || *cursor == '\r' || *cursor == '\t') {
      ++cursor;
      continue;
    }
    float weight = 0;
    const auto [next, error] = fast_float::from_chars(cursor, end, weight);
    if (error != std::errc() || !std::isfinite(weight))
      fail("weight {} is not a finite number: \"{:.12}\"", weights.size() + 1,
           std::string_view(cursor, end));
    weights.push_back(weight);
    cursor = next;
  }
  return weights;
}

/// Each recording builds the network anew, and parsing takes longer than a short one does to run.
void read_weights(std::string_view text, std::vector<float>& weights) {
  thread_local std::pair<std::string, std::vector<float>> last_parsed;
  if (last_parsed.first != text) last_parsed = {std::string(text), parse_weights(text)};
  if (last_parsed.second.size() != weights.size())
    fail("weights has {} values, but the layers require {} weights", last_parsed.second.size(),
         weights.size());
  weights = last_parsed.second;
}

}  // namespace

Params NetworkSettings::params() {
  return {
      param("layers", layers, "Convolution layers, applied before the dense layers."),
      param("hidden", hidden,
            "The hidden dense layer sizes. With a windows input, the first spans the window.")
          .between(1, limits::max_channels),
      param("activation", activation, "The activation function of the hidden dense layers."),
      param("output", output, "The activation function of the output layer."),
      param("gap_input", gap_input,
            "Append an input that is 1 where all channels are missing. Missing samples are read as "
            "0, so this lets the network distinguish the edge of a gap from an event."),
      param("classes", classes, "The output names, one per event class."),
      param("intervals", intervals,
            "Give three outputs per class, as find_intervals takes them: inside an interval, at a "
            "start, and at an end."),
      param("weights", weights,
            "Whitespace-separated numbers. For each layer: the filter weights, ordered by output, "
            "input and tap, then the biases."),
  };
}

Network NetworkSettings::build_network(const StreamType& in) const {
  if (classes.empty() || classes.size() > limits::max_classes)
    fail("classes has {} names; expected 1 to {}", classes.size(), limits::max_classes);
  std::vector<Layer> all_layers = layers;
  for (const int size : hidden) all_layers.push_back({.channels = size, .activation = activation});
  all_layers.push_back(
      {.channels = static_cast<int>(classes.size()) * (intervals ? 3 : 1), .activation = output});
  if (in.kind == Kind::windows) {
    if (!layers.empty()) fail("layers requires a signal input, but the input is windows");
    all_layers[0].kernel = static_cast<int>(in.window.before + in.window.after + 1);
    all_layers[0].ahead = static_cast<int>(in.window.after);
    all_layers[0].stride = static_cast<int>(in.window.hop);
  }
  Network network(in.width(), std::move(all_layers), gap_input);
  if (!weights.empty()) read_weights(weights, network.weights);
  return network;
}

StreamType NetworkSettings::get_output_type(const StreamType& in, const Network& network) const {
  StreamType type{Kind::signal, in.clock.create_decimated_clock(network.get_stride()), classes};
  if (intervals)
    for (const char* const suffix : {" start", " end"})
      for (const std::string& name : classes) type.names.push_back(name + suffix);
  return type;
}

void NetworkSettings::store_weights(const Network& network) {
  weights.clear();
  for (std::size_t i = 0; i < network.weights.size(); ++i)
    weights += fmt::format("{}{}", network.weights[i],
                           i % 8 == 7 || i + 1 == network.weights.size() ? '\n' : ' ');
}

}  // namespace avrflow
