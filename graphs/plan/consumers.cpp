#include "graphs/plan/plan.hpp"

namespace avrflow {

Source::ConsumerProperties inspect_consumers(const Plan& plan, int source) {
  Source::ConsumerProperties consumers;
  std::vector<bool> has_offset(plan.stages.size());
  has_offset[source] = true;
  const auto carries_offset = [&](Wire wire) {
    return has_offset[wire.node] && plan.get_stream_type(wire).has_samples();
  };
  for (int i = 0; i < std::ssize(plan.stages); ++i) {
    const Stage& stage = plan.stages[i];
    if (i == source || !stage.node || stage.shape.passes) continue;
    const bool is_source = stage.in.empty();
    const bool writes_signal =
        stage.shape.out.empty() && !is_source && stage.context.in[0].has_samples();
    const bool has_records =
        std::ranges::count(stage.shape.out, Kind::records, &StreamType::kind) > 0;
    const bool locates_records =
        !stage.shape.out.empty() &&
        std::ranges::count(stage.context.in, Kind::records, &StreamType::kind) > 0;
    if (is_source || writes_signal || locates_records || stage.shape.needs_gaps ||
        (has_records && !stage.shape.maps_positions))
      consumers.accept_skips = false;
    if (std::ranges::none_of(stage.in, carries_offset)) continue;
    consumers.process_signal = true;
    consumers.ignore_offset &= stage.shape.offset_effect != OffsetEffect::arbitrary;
    has_offset[i] = stage.shape.offset_effect == OffsetEffect::preserved;
  }
  for (const auto& [name, output] : plan.graph->outputs) {
    const Wire wire = plan.find_producer(output);
    if (!plan.get_stream_type(wire).has_samples()) continue;
    consumers.accept_skips = false;
    // A writer adds the offset back only to the source's own signal.
    if (wire.node != source && carries_offset(wire)) consumers.ignore_offset = false;
  }
  return consumers;
}

}  // namespace avrflow
