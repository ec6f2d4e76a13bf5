// A network as a graph file describes it.
#pragma once

#include "nodes/contract/stream.hpp"
#include "nodes/math/network/network.hpp"

namespace avrflow {

struct NetworkSettings {
  std::vector<Layer> layers;
  std::vector<int> hidden;
  Activation activation = Activation::tanh;
  Activation output = Activation::logistic;
  bool gap_input = false;
  std::vector<std::string> classes{"event"};
  bool intervals = false;
  std::string weights;

  Params params();
  /// Builds the network for input type `in`, and parses `weights` unless it is empty.
  Network build_network(const StreamType& in) const;
  /// Returns the output stream type of `network` for input type `in`.
  StreamType get_output_type(const StreamType& in, const Network& network) const;
  /// Serializes the weights of `network` to `weights`, so that they round-trip exactly.
  void store_weights(const Network& network);
};

}  // namespace avrflow
