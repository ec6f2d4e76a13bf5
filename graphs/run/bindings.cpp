#include <utility>
#include "graphs/model/channels.hpp"
#include "graphs/plan/input.hpp"
#include "graphs/run/run.hpp"
#include "nodes/contract/limits.hpp"
#include "nodes/formats/signal_reader.hpp"
#include "nodes/sources/playback.hpp"

namespace avrflow {

namespace {

/// The time axis of a graph that takes only events.
class ZeroReader : public SignalReader {
 public:
  explicit ZeroReader(Index length) : remaining_count_(length) { channels_.push_back({"0"}); }

  Index read_frames(std::span<const int> /*channel_indices*/, SignalSpan out) override {
    const Index count = std::min(out.range.size(), remaining_count_);
    fill_signal(out, 0);
    remaining_count_ -= count;
    return count;
  }

 private:
  Index remaining_count_;
};

struct BoundInput {
  int node_index;
  InputBinding* binding;  ///< Null if the input takes the recording.
};

class InputBinder {
 public:
  InputBinder(FlatGraph& graph, std::vector<Recording>& recordings, RecordingOptions options)
      : graph_(graph), recordings_(recordings), options_(std::move(options)) {}

  void bind_sources(std::vector<InputBinding>& bindings) {
    match_bindings(bindings);
    if (recordings_.empty())
      signals_.empty() ? create_time_axis() : promote_first_signal();
    else if (!signals_.empty() && std::ranges::all_of(signals_, &BoundInput::binding))
      fail<UsageError>("every signal input has its own file, so the recording {} would not be used",
                       recordings_[0].get_path());
    choose_recording_channels();
    int port_count = 2;
    for (const auto [node_index, binding] : labels_) {
      graph_.nodes[node_index].in[0] = {0, binding ? port_count++ : 1};
      if (binding) add_labels(*binding);
    }
    // Last to first, since each source shifts the nodes after it.
    for (const auto [node_index, binding] : std::vector(signals_.rbegin(), signals_.rend()))
      if (binding)
        add_source(node_index, *binding);
      else
        graph_.nodes[node_index].in[0] = {0, 0};
    if (graph_.inputs.empty()) graph_.inputs.emplace_back();
  }

 private:
  void match_bindings(std::vector<InputBinding>& bindings) {
    std::vector<std::string> names;
    for (const int i : list_input_nodes(graph_)) {
      const std::string& name = names.emplace_back(graph_.nodes[i].name);
      if (std::ranges::count(bindings, name, &InputBinding::name) > 1)
        fail<UsageError>("the input \"{}\" is bound twice", name);
      const auto binding = std::ranges::find(bindings, name, &InputBinding::name);
      (decode_as<InputSpec>(graph_.nodes[i].params).kind == Kind::signal ? signals_ : labels_)
          .push_back({i, binding == bindings.end() ? nullptr : &*binding});
    }
    for (const InputBinding& binding : bindings)
      if (std::ranges::count(names, binding.name) == 0)
        fail<UsageError>("the graph has no input \"{:.60}\"{}", binding.name,
                         format_suggestion(binding.name, names));
    const auto stdin_count = std::ranges::count(recordings_, "-", &Recording::get_path) +
                             std::ranges::count_if(bindings, [](const InputBinding& binding) {
                               return get_path(binding) && *get_path(binding) == "-";
                             });
    if (stdin_count > 1) throw UsageError("stdin can be read only once");
  }

  static const std::string* get_path(const InputBinding& binding) {
    return std::get_if<std::string>(&binding.source);
  }

  void check_all_bound(std::span<const BoundInput> inputs) const {
    for (const auto [node_index, binding] : inputs)
      if (const std::string& name = graph_.nodes[node_index].name; !binding)
        fail<UsageError>("the input \"{}\" is unbound; give a recording, or {}", name,
                         Setting{"input", name + "=FILE"});
  }

  Recording open_signal_input(InputBinding& binding) const {
    if (get_path(binding)) return Recording(*get_path(binding), options_);
    if (!std::holds_alternative<Recording>(binding.source))
      fail<UsageError>("the input \"{}\" takes a signal, not labels", binding.name);
    return std::get<Recording>(std::move(binding.source));
  }

  static Labels get_bound_labels(const InputBinding& binding) {
    if (!std::holds_alternative<Labels>(binding.source))
      fail<UsageError>("the input \"{}\" takes labels, not a signal", binding.name);
    return std::get<Labels>(binding.source);
  }

  void promote_first_signal() {
    check_all_bound(signals_);
    recordings_.push_back(open_signal_input(*std::exchange(signals_[0].binding, nullptr)));
  }

  /// It lasts until the last event.
  void create_time_axis() {
    check_all_bound(labels_);
    Index length = 0;
    for (const auto [node_index, binding] : labels_) {
      options_.label_file.rate = options_.rate;
      if (get_path(*binding))
        binding->source = read_labels(*get_path(*binding), options_.label_file);
      const Labels labels = get_bound_labels(*binding);
      if (!options_.rate) options_.rate = labels.rate;
      for (const Event& event : labels.events)
        length = std::max({length, event.sample + 1, event.get_end()});
    }
    if (length > limits::max_gap_samples)
      fail("the events span {} samples, which exceeds the limit of {} without a recording", length,
           limits::max_gap_samples);
    recordings_.emplace_back(
        "events", [length] { return std::make_unique<ZeroReader>(length); }, options_);
  }

  void add_labels(const InputBinding& binding) {
    const std::string* const path = get_path(binding);

    for (Recording& recording : recordings_)
      recording.get_extra_labels().emplace_back(
          path ? *path : binding.name,
          path ? recording.read_label_file(*path) : get_bound_labels(binding));
    remove_input(binding.name);
  }

  /// They determine the rate at which label times are converted.
  void choose_recording_channels() {
    if (const auto signal = std::ranges::find(signals_, nullptr, &BoundInput::binding);
        signal != signals_.end())
      choose_channels(infer_input_spec(graph_, signal->node_index), recordings_);
  }

  void add_source(int node_index, InputBinding& binding) {
    if (recordings_.size() > 1)
      fail<UsageError>("the input \"{}\" has one file, so the graph takes one recording, not {}",
                       binding.name, recordings_.size());
    const auto recording = std::make_shared<Recording>(open_signal_input(binding));
    choose_channels(infer_input_spec(graph_, node_index), {recording.get(), 1});
    warn_about_start_times(*recording);
    graph_.source_types.push_back(std::make_shared<NodeType>(
        NodeType{"read", "", {}, {{"signal", {Kind::signal}}}, [recording] {
                   return std::make_unique<Playback>(*recording, false);
                 }}));
    const auto shift_wire = [&](Wire& wire) { wire.node += wire.node >= node_index; };
    for (FlatNode& node : graph_.nodes) std::ranges::for_each(node.in, shift_wire);
    for (auto& [name, wire] : graph_.outputs) shift_wire(wire);
    for (auto& [name, wire] : graph_.nested_outputs) shift_wire(wire);
    graph_.nodes[node_index].in[0] = {node_index, 0};
    graph_.nodes.insert(graph_.nodes.begin() + node_index,
                        {binding.name + "/file", graph_.source_types.back().get(), Value::map()});
    remove_input(binding.name);
  }

  void warn_about_start_times(Recording& recording) {
    const auto start = recording.get_start_time();
    const auto reference = recordings_[0].get_start_time();
    if (start && reference && start->has_date() && reference->has_date() &&
        std::abs(start->seconds - reference->seconds) * recording.get_rate().value_or(1) >= 1)
      emit_warning(fmt::format(
          "{} starts {:g} s after {}, but inputs are aligned by their first samples",
          recording.get_path(), start->seconds - reference->seconds, recordings_[0].get_path()));
  }

  void remove_input(const std::string& name) {
    std::erase_if(graph_.inputs, [&](const auto& input) { return input.first == name; });
  }

  FlatGraph& graph_;
  std::vector<Recording>& recordings_;
  RecordingOptions options_;
  std::vector<BoundInput> signals_;
  std::vector<BoundInput> labels_;
};

}  // namespace

void bind_inputs(FlatGraph& graph, std::vector<Recording>& recordings,
                 std::vector<InputBinding> bindings, const RecordingOptions& options) {
  const CallScope call;
  if (!bindings.empty()) InputBinder(graph, recordings, options).bind_sources(bindings);
  choose_channels(graph, recordings);
}

}  // namespace avrflow
