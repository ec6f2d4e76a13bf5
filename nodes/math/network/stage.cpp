#include "nodes/math/network/stage.hpp"
#include "nodes/math/network/kernels/rows.hpp"

namespace avrflow {

std::vector<NetworkStage> create_stages(const Network& network) {
  std::vector<NetworkStage> stages;
  for (const Operation& operation : network.get_operations()) {
    NetworkStage& stage = stages.emplace_back();
    if (operation.type == Operation::Type::convolution)
      stage.convolution.emplace(network, operation.layer);
  }
  return stages;
}

void reserve_stage(const Network& network, std::span<NetworkStage> stages, std::size_t index,
                   Index frame_count, Index history_frame_count) {
  const Operation& operation = network.get_operations()[index];
  NetworkStage& stage = stages[index];
  stage.rows = AlignedRows(operation.channel_count,
                           history_frame_count + std::max(frame_count, history_frame_count));
  if (stage.convolution)
    stage.convolution->reserve_frames(frame_count, stages[operation.operands[0]].rows.get_pitch());
}

void set_input_stages(const Network& network, std::span<NetworkStage> stages, SignalView in) {
  const int group_count = network.get_group_count();
  for (int group = 0; group < group_count; ++group)
    stages[group].output = {in.data + group * in.pitch, in.pitch * group_count,
                            in.channels / group_count, in.range};
}

void compute_stage(const Network& network, std::span<NetworkStage> stages, std::size_t index,
                   SignalSpan out) {
  const Operation& operation = network.get_operations()[index];
  const auto get_operand = [&](std::size_t port) {
    return stages[operation.operands[port]].output;
  };
  if (operation.type == Operation::Type::convolution)
    stages[index].convolution->compute_output(get_operand(0), out);
  else if (operation.type == Operation::Type::upsample_add)
    rows::add_upsampled(get_operand(0), get_operand(1), out);
  else
    for (std::size_t port = 0; port < operation.operands.size(); ++port)
      rows::accumulate_pool(get_operand(port), port == 0,
                            1.0F / static_cast<float>(operation.operands.size()), out);
}

}  // namespace avrflow
