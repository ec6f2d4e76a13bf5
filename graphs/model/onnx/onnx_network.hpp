// Writes a network as ONNX operators.
#pragma once

#include "graphs/model/onnx/onnx_graph.hpp"
#include "nodes/math/network/network.hpp"

namespace avrflow {

/// Returns the network's output for the features `x`, with the padding and the missing frames of
/// the network node.
OnnxGraph::Tensor add_network(OnnxGraph& onnx, const OnnxGraph::Tensor& x, const Network& network);

}  // namespace avrflow
