#include "nodes/contract/node.hpp"
#include "nodes/math/network/inference.hpp"
#include "nodes/math/network/network_settings.hpp"

namespace avrflow {
namespace {

class NetworkNode : public Node {
 public:
  Params params() override { return settings_.params(); }

  Shape prepare(const Context& context) override {
    const Network network = settings_.build_network(context.in[0]);
    if (settings_.weights.empty()) fail("network needs \"weights\", which a train node produces");
    inference_.emplace(network);
    return {.out = {settings_.get_output_type(context.in[0], network)},
            .before = network.get_context_before(),
            .after = network.get_context_after(),
            .hop = {network.get_stride()},
            .pure = true,
            .cost = network.count_multiply_adds()};
  }

  void process(const Tick& tick) override {
    if (!tick.frames.empty()) inference_->compute_output(tick.in[0].signal, tick.out[0].signal);
  }

 private:
  NetworkSettings settings_;
  std::optional<Inference> inference_;
};

}  // namespace

NodeType network_node() {
  return {"network",
          "Runs a trained neural network: convolutional layers, dense layers, and one output "
          "channel per class.",
          {{"windows", {Kind::signal, Kind::windows}}},
          {{"signal", {Kind::signal}}},
          make<NetworkNode>,
          false,
          NodeRole::network};
}

}  // namespace avrflow
