#include "graphs/run/node_executor.hpp"

#include <utility>
#include "nodes/contract/diagnostics/call_context.hpp"

namespace avrflow {
namespace {

/// Below this many multiply-adds, waking another thread costs more than it saves.
constexpr double min_cost_per_thread = 400'000;

/// How many threads a pure node's `frames` can occupy. Each may have to recompute the context.
double compute_max_part_count(const Shape& shape, Range frames) {
  const double context_frame_count = (shape.before + shape.after) / shape.hop.get_value();
  return frames.size() / std::max({min_cost_per_thread / shape.cost, 2 * context_frame_count, 1.0});
}

/// Moves the events and ignored ranges before sample `end` from `pending` to `block`, sorted.
void move_completed_events(Block& pending, Block& block, Index end) {
  sort_events(pending.events);
  const auto first_pending = std::ranges::lower_bound(pending.events, end, {}, &Event::sample);
  // `assign` alone would reallocate at each new maximum count.
  block.events.reserve(pending.events.capacity());
  block.events.assign(pending.events.begin(), first_pending);
  pending.events.erase(pending.events.begin(), first_pending);

  std::ranges::sort(pending.ignored, {}, &Range::begin);
  for (Range& range : pending.ignored) {
    if (range.begin >= end) break;
    block.ignored.push_back({range.begin, std::min(range.end, end)});
    range.begin = end;
  }
  std::erase_if(pending.ignored, [](Range range) { return range.empty(); });
}

}  // namespace

NodeExecutor::NodeExecutor(Stage& stage, int slot_count)
    : stage_(&stage),
      slots_(slot_count, std::vector<Block>(stage.shape.out.size())),
      deferred_work_(slot_count),
      pending_(stage.shape.out.size()),
      headroom_(stage.shape.out.size()),
      out_(stage.shape.out.size()),
      parts_(1),
      clones_(stage) {}

void NodeExecutor::connect_input(NodeExecutor& producer, int port) {
  const InputBuffer& input_buffer =
      input_buffers_.emplace_back(*stage_, producer.stage_->shape.out[port]);
  Index& headroom = producer.headroom_[port];
  links_.push_back({&producer, port, headroom == 0});
  if (headroom == 0) headroom = input_buffer.get_headroom();
}

void NodeExecutor::open_output_blocks(int slot, Range frames) {
  for (std::size_t port = 0; port < out_.size(); ++port) {
    const StreamType& type = stage_->shape.out[port];
    Block& block = slots_[slot][port];
    block.ignored.clear();
    block.records.clear();
    out_[port] = {{}, &pending_[port].events, &pending_[port].ignored, &block.records};
    if (!type.has_samples()) continue;
    // Reserve no headroom if the block is shorter than the history: copying the block is cheaper.
    const Index headroom = frames.size() >= headroom_[port] ? headroom_[port] : 0;
    out_[port].signal =
        block.signal.reset_range(type.width(), {frames.begin - headroom, frames.end})
            .slice_frames(frames);
  }
}

void NodeExecutor::close_output_blocks(int slot, Range frames) {
  position_ = frames.end;
  for (std::size_t port = 0; port < out_.size(); ++port) {
    Block& block = slots_[slot][port];
    block.is_last = ended_;
    if (stage_->shape.out[port].has_samples()) {
      block.range = frames;
      block.signal.truncate_frames(frames.end);
      continue;
    }
    // An event at a frame between two samples may round to the earlier one.
    const Index complete_end = ended_
                                   ? stage_->step.scale_index_ceil(frames.end)
                                   : stage_->step.scale_index_floor(frames.end - stage_->shape.lag);
    Range& range = pending_[port].range;
    block.range = range = {range.end, std::max(range.end, complete_end)};
    move_completed_events(pending_[port], block, range.end);
  }
}

bool NodeExecutor::read_source_block(int slot, Index max_frame_count) {
  const Index begin = position_;
  open_output_blocks(slot, {begin, begin + max_frame_count});
  Source::SupplyResult supplied{0, ended_ || is_cancelled()};
  if (!supplied.has_ended && max_frame_count > 0)
    supplied =
        static_cast<Source&>(*stage_->node).supply_frames({begin, begin + max_frame_count}, out_);
  ended_ = supplied.has_ended;
  close_output_blocks(slot, {begin, begin + supplied.frame_count});
  return supplied.is_live;
}

void NodeExecutor::process_block(int slot, ThreadPool* thread_pool, bool allow_deferral) {
  Range frames{position_, position_};
  const bool was_ended = ended_;
  if (!ended_) {
    frames.end = std::numeric_limits<Index>::max();
    for (std::size_t i = 0; i < input_buffers_.size(); ++i) {
      const Link& link = links_[i];
      input_buffers_[i].append_block(link.producer->slots_[slot][link.port], link.owns_headroom);
      frames.end = std::min(frames.end, input_buffers_[i].get_ready_frame_count());
    }
    // The shortest input ends the stream.
    ended_ = std::ranges::any_of(input_buffers_, [&](const InputBuffer& input_buffer) {
      return input_buffer.has_ended() && input_buffer.get_ready_frame_count() == frames.end;
    });
  }
  open_output_blocks(slot, frames);
  if (!frames.empty() || ended_ != was_ended) {
    if (allow_deferral && compute_max_part_count(stage_->shape, frames) >= 1 &&
        std::ranges::all_of(input_buffers_, &InputBuffer::is_borrowing))
      fill_work_item(frames, deferred_work_[slot]);
    else
      process_frames(frames, thread_pool);
    for (InputBuffer& input_buffer : input_buffers_) input_buffer.release_history(frames.end);
  }
  for (InputBuffer& input_buffer : input_buffers_) input_buffer.detach_from_block();
  close_output_blocks(slot, frames);
}

void NodeExecutor::fill_work_item(Range frames, WorkItem& work) const {
  work.frames = frames;
  work.in.clear();
  for (const InputBuffer& input_buffer : input_buffers_)
    work.in.push_back(input_buffer.get_view(frames));
  work.out = out_;
  for (Output& out : work.out)
    if (out.signal.channels) out.signal = out.signal.slice_frames(frames);
}

void NodeExecutor::run_deferred_work(int slot) {
  WorkItem& work = deferred_work_[slot];
  if (work.frames.empty()) return;
  clones_.process_tick({std::exchange(work.frames, {}), work.in, work.out});
}

void NodeExecutor::process_frames(Range frames, ThreadPool* thread_pool) {
  const Shape& shape = stage_->shape;
  const int part_count =
      shape.pure && thread_pool
          ? static_cast<int>(std::clamp<double>(compute_max_part_count(shape, frames), 1,
                                                thread_pool->get_thread_count()))
          : 1;
  if (std::ssize(parts_) < part_count) parts_.resize(part_count);
  const auto process_part = [&](int part_index) {
    WorkItem& work = parts_[part_index];
    fill_work_item({frames.begin + frames.size() * part_index / part_count,
                    frames.begin + frames.size() * (part_index + 1) / part_count},
                   work);
    const Tick tick{work.frames, work.in, work.out, ended_};
    shape.pure&& thread_pool ? clones_.process_tick(tick) : stage_->node->process(tick);
  };
  part_count == 1 ? process_part(0)
                  : thread_pool->run_parallel_for(part_count, std::ref(process_part));
}

}  // namespace avrflow
