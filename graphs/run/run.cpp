#include "graphs/run/run.hpp"

#include <chrono>

#include "graphs/model/extract.hpp"
#include "graphs/plan/upstream.hpp"
#include "graphs/run/graph_executor.hpp"
#include "graphs/spec/graph.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/sinks/tap.hpp"
#include "nodes/sources/playback.hpp"

namespace avrflow {
namespace {

/// The nodes that write a file: sinks, and train nodes that save their model.
Index count_file_nodes(const FlatGraph& graph) {
  return std::ranges::count_if(graph.nodes, [](const FlatNode& node) {
    return node.type && (node.type->outputs.empty() || node.params["save"]);
  });
}

/// A recording has one signal and one set of labels.
void check_input_kinds_differ(const FlatGraph& graph) {
  for (const auto& [name, input] : graph.inputs)
    for (const auto& [other_name, other] : graph.inputs)
      if (&other < &input && (other.kind == Kind::signal) == (input.kind == Kind::signal))
        fail<UsageError>(
            "the input \"{}\" is unbound: a recording's {} would feed both it and \"{}\"; give {}",
            name, input.kind == Kind::signal ? "signal" : "labels", other_name,
            Setting{"input", name + "=FILE"});
}

class GraphRunner {
 public:
  GraphRunner(const FlatGraph& graph, std::span<Recording> recordings,
              const std::vector<Writer*>& outputs, const RunOptions& options)
      : graph_(graph),
        recordings_(recordings),
        outputs_(outputs),
        options_(options),
        thread_pool_(options.threads) {
    if (graph.inputs.empty() != recordings.empty())
      throw UsageError(recordings.empty() ? "the graph has inputs, so it needs a recording"
                                          : "the graph has no inputs, so it takes no recording");
    check_input_kinds_differ(graph);
    job_.file_count = static_cast<int>(count_file_nodes(graph));
    job_.has_outputs = std::ranges::any_of(outputs, std::identity());
    job_.recording_count = std::max<int>(1, static_cast<int>(recordings.size()));
    job_.run_parallel_for = [this](int count, const auto& task) {
      thread_pool_.run_parallel_for(count, task);
    };
    if (options.on_training) job_.on_progress = options.on_training;
    // Planning creates the persistent states, which determine whether pass 0 is the last.
    first_plan_.emplace(create_plan(0));
  }

  void check_recordings() {
    for (int i = 1; i < job_.recording_count; ++i) create_plan(i);
  }

  std::vector<Graph> run_passes() {
    for (; !job_.is_output_pass(); ++job_.pass_index) {
      run_training_pass();
      end_pass();
      for (const Stage& stage : first_plan_->stages)
        if (options_.on_pass && !job_.is_output_pass() && needs_pass(stage))
          offer_checkpoint(stage);
      throw_if_cancelled();
    }
    const bool has_sinks = std::ranges::any_of(
        graph_.nodes, [](const FlatNode& node) { return node.type && node.type->outputs.empty(); });
    if (job_.pass_index == 0 || has_sinks || job_.has_outputs) run_output_pass();
    if (job_.pass_index == 0) end_pass();
    return finalize_job();
  }

 private:
  Plan create_plan(int i) {
    if (recordings_.empty()) return {graph_, job_, nullptr};
    try {
      return {graph_, job_, create_recording_source(graph_, recordings_[i]), i,
              recordings_[i].get_name()};
    } catch (const Error& error) {
      const bool is_usage_error =
          dynamic_cast<const UsageError*>(&error) && !error.place.file.empty();
      if (is_usage_error || error.place.file.starts_with(recordings_[i].get_path())) throw;
      throw Error(fmt::format("{}\n  for the recording {}", error.cause, recordings_[i].get_path()),
                  error.place, error.settings);
    }
  }

  void process_recording(int i, ThreadPool& thread_pool, const std::vector<Writer*>& outputs) {
    std::optional<Plan> new_plan;
    Plan& plan = i == 0 && job_.pass_index == 0 ? *first_plan_ : new_plan.emplace(create_plan(i));
    const bool is_last_pass = job_.is_output_pass();
    for (std::size_t port = 0; port < outputs.size(); ++port)
      if (outputs[port])
        plan.attach_sink(graph_.outputs.at(port).second, std::make_unique<Tap>(*outputs[port]));
    GraphExecutor executor(plan, thread_pool, options_.block, options_.profile);
    for (bool has_more = true; has_more;) {
      const Index start_position = executor.get_position();
      has_more = executor.process_next_batch();
      if (is_last_pass && options_.on_samples)
        options_.on_samples(executor.get_position() - start_position);
      if (!is_last_pass || !options_.on_pass || !has_more) continue;
      for (const Stage& stage : first_plan_->stages)
        if (find_persistent_state(stage) && find_persistent_state(stage)->is_training_online())
          offer_checkpoint(stage);
    }
    const std::scoped_lock lock(mutex_);
    if (options_.profile) executor.add_node_times(*options_.profile);
  }

  /// A pass without output, so its recordings can run in parallel.
  void run_training_pass() {
    thread_pool_.run_parallel_for(job_.recording_count, [this](int i) {
      ThreadPool single_thread(1);
      process_recording(i, single_thread, {});
    });
  }

  /// The final pass, which writes the outputs.
  void run_output_pass() {
    // Events and records are small enough to buffer, and are then written in recording order.
    const bool run_in_parallel =
        thread_pool_.get_thread_count() > 1 &&
        job_.recording_count >= thread_pool_.get_thread_count() &&
        job_.get_persistent_states().empty() &&
        std::ranges::none_of(recordings_,
                             [](auto& recording) { return recording.get_path() == "-"; }) &&
        std::ranges::none_of(graph_.outputs, [&](auto& output) {
          return first_plan_->get_stream_type(output.second).has_samples();
        });
    if (!run_in_parallel) {
      for (int i = 0; i < job_.recording_count && !is_cancelled(); ++i)
        process_recording(i, thread_pool_, outputs_);
      return;
    }
    thread_pool_.run_ordered_tasks(job_.recording_count, [&](int i) -> ThreadPool::Continuation {
      std::vector<Collector> collectors(outputs_.size());
      std::vector<Writer*> writers;
      for (Writer* const output : outputs_) {
        Collector& collector = collectors[writers.size()];
        collector.includes_starts = output && output->includes_starts;
        writers.push_back(output ? &collector : nullptr);
      }
      ThreadPool single_thread(1);
      if (!is_cancelled()) process_recording(i, single_thread, writers);
      return [this, collectors = std::move(collectors)] {
        for (std::size_t port = 0; port < outputs_.size(); ++port)
          for (const Collected& stream : collectors[port].streams)
            stream.write_stream_to(*outputs_[port]);
      };
    });
  }

  void end_pass() {
    const NoDenormals mode;
    for (const auto& [name, memory] : job_.get_persistent_states()) {
      const auto start = std::chrono::steady_clock::now();
      memory->end_pass();
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
      if (options_.profile) (*options_.profile)[name] += elapsed.count();
    }
  }

  const PersistentState* find_persistent_state(const Stage& stage) const {
    const auto match = job_.get_persistent_states().find(stage.context.name);
    return match == job_.get_persistent_states().end() ? nullptr : match->second.get();
  }
  bool needs_pass(const Stage& stage) const {
    return find_persistent_state(stage) && find_persistent_state(stage)->needs_pass();
  }
  std::optional<TrainingResult> get_training_result(const Stage& stage) const {
    return find_persistent_state(stage) ? find_persistent_state(stage)->get_training_result()
                                        : std::nullopt;
  }

  Graph build_model(const Stage& stage, const TrainingResult& result) const {
    InputSpec input;
    if (!recordings_.empty()) input.select = recordings_[0].get_requested_channels();
    if (!recordings_.empty() && recordings_[0].is_keep_constant_enabled())
      input.keep_constant = true;
    return extract_model(*first_plan_, stage, result, input);
  }

  void offer_checkpoint(const Stage& stage) const {
    options_.on_pass([&] { return build_model(stage, *get_training_result(stage)); });
  }

  std::vector<Graph> finalize_job() {
    std::vector<Graph> models;
    for (const Stage& stage : first_plan_->stages) {
      const auto result = get_training_result(stage);
      if (!result) continue;
      models.push_back(build_model(stage, *result));
      if (!result->save_path.name.empty()) save_graph(*models.back(), result->save_path.name);
    }
    for (const auto& [name, kept] : job_.get_persistent_states()) kept->finalize_job();
    return models;
  }

  const FlatGraph& graph_;
  std::span<Recording> recordings_;
  const std::vector<Writer*>& outputs_;
  const RunOptions& options_;
  ThreadPool thread_pool_;
  Job job_;
  std::mutex mutex_;
  std::optional<Plan> first_plan_;
};

}  // namespace

void check_has_results(const FlatGraph& graph) {
  if (!graph.outputs.empty() || count_file_nodes(graph) > 0) return;
  const FlatNode* const training = find_first_node(graph, NodeRole::trainer);
  fail("the graph has no outputs{}, so a run would produce no result",
       training ? fmt::format(" and {}.save is unset", training->name) : " and no write node");
}

void check_run(const FlatGraph& graph, std::span<Recording> recordings) {
  const CallScope call;
  GraphRunner(graph, recordings, {}, {.threads = 1}).check_recordings();
}

std::unique_ptr<Source> create_recording_source(const FlatGraph& graph, Recording& recording) {
  return std::make_unique<Playback>(recording, graph.find_input(Kind::events) != nullptr);
}

std::vector<Graph> run(const FlatGraph& graph, std::span<Recording> recordings,
                       const std::vector<Writer*>& outputs, const RunOptions& options) {
  const CallScope call;
  return GraphRunner(graph, recordings, outputs, options).run_passes();
}

}  // namespace avrflow
