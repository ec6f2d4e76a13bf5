#include "graphs/tasks/train/train.hpp"

#include <chrono>
#include <filesystem>

#include "apps/cli/archives.hpp"
#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/model/describe.hpp"
#include "graphs/spec/graph.hpp"
#include "graphs/spec/json.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/io/input_file.hpp"
#include "nodes/formats/io/output_file.hpp"

namespace avrflow::cli {
namespace {

constexpr std::chrono::seconds checkpoint_interval{5};

class TrainCommand : public Command {
 public:
  Params get_options() override {
    return Params{param("output", model_path_, "The file for the model.").required()} +
           training_.options.params() +
           Params{param("from", base_model_name_, "Fine-tune this model, a file or a shipped one.")
                      .in("model"),
                  param("resume", resume_, "Resume from the output's .checkpoint file."),
                  overrides_.create_param(
                      "Override a derived setting, such as learn.steps=500. avrflow "
                      "nodes train shows the graph and the parameters."),
                  param("json", json_, "Print the training summary as JSON.")} +
           input_.params() + archive_arguments_.params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    check_extension(model_path_.name, {"yaml", "yml"});
    training_.settings = overrides_.parse_settings();
    if (!base_model_name_.empty()) training_.from = load_graph(base_model_name_);
    if (resume_) training_.checkpoint = read_graph(get_checkpoint_path());
    // Fail before training if an output path is not writable, or holds a protected file.
    training_.on_ready = [this] {
      OutputFile(model_path_.name, get_output_kind(true)).flush_buffer();
      if (is_file_output()) OutputFile(get_checkpoint_path(), get_output_kind(true)).flush_buffer();
    };
    RunOptions options = execution_.create_run_options();
    if (is_file_output())
      options.on_pass = [this](const auto& model) { save_checkpoint_if_due(model); };

    const Model model(train_model(archive_arguments_.open_recordings(operands, input_), options));
    const std::string path =
        model_path_.name + (is_cancelled() && is_file_output() ? ".partial" : "");
    save_graph(*model.get_spec(), path);
    if (is_file_output()) std::filesystem::remove(get_checkpoint_path());
    const std::string text =
        json_ ? format_json(model.get_spec()->root["training"]) + "\n" : describe_model(model);
    model_path_.name == "-" ? fmt::print(stderr, "{}", text) : print_text(text);
    for (const std::string& warning : get_training_warnings(model)) emit_warning(warning);
    if (is_cancelled() && is_file_output())
      emit_warning("interrupted; the partially trained model is in " + path);
    execution_.finish_run();
  }

 private:
  using SteadyClock = std::chrono::steady_clock;

  std::string get_checkpoint_path() const { return model_path_.name + ".checkpoint"; }
  bool is_file_output() const { return !is_stream(model_path_.name); }

  Graph train_model(std::vector<Recording> recordings, const RunOptions& options) {
    const bool is_live = std::ranges::any_of(
        recordings, [](auto& recording) { return is_stream(recording.get_path()); });
    try {
      return train(std::move(recordings), training_, options);
    } catch (const Interrupted&) {
      if (has_checkpoint_)
        emit_warning("rerun the command with --resume to continue from " + get_checkpoint_path());
      throw;
    } catch (const Error&) {
      // Keep the checkpoint of a pipe, whose data cannot be read again.
      if (has_checkpoint_ && is_live)
        emit_warning("the partially trained model is in " + get_checkpoint_path());
      if (has_checkpoint_ && !is_live && !resume_) std::filesystem::remove(get_checkpoint_path());
      throw;
    }
  }

  void save_checkpoint_if_due(const std::function<Graph()>& model) {
    if (!is_cancelled() && SteadyClock::now() - last_checkpoint_time_ < checkpoint_interval) return;
    save_graph(*model(), get_checkpoint_path());
    last_checkpoint_time_ = SteadyClock::now();
    has_checkpoint_ = true;
  }

  Path model_path_;
  Training training_;
  std::string base_model_name_;
  bool resume_ = false;
  bool json_ = false;
  Overrides overrides_;
  RecordingOptions input_;
  ArchiveArguments archive_arguments_;
  ExecutionOptions execution_;
  SteadyClock::time_point last_checkpoint_time_ = SteadyClock::now();
  bool has_checkpoint_ = false;
};

}  // namespace

CommandType create_train_command() {
  return {
      "train",
      "RECORDING... --tolerance DURATION -o MODEL",
      0,
      CommandType::unlimited,
      "Trains a detector on labelled recordings. It derives candidates from the tolerance and the "
      "labels, compares them on held-out recordings, and prints what it chose and the errors to "
      "expect. Labels are read "
      "from a sidecar file, NAME.events.csv or NAME.atr, or from a column of 0s and 1s.",
      {"avrflow train a.csv b.csv c.csv --tolerance 50ms -o model.yaml",
       "avrflow train --manifest subjects.csv --tolerance 50ms -o model.yaml",
       "avrflow train *.hea --channels 0 --tolerance 50ms --from ecg -o mine.yaml",
       "avrflow train *.npy --rate 100 --tolerance 0.1s --classes --cost miss=5 -o picks.yaml",
       "labelled_source | avrflow train - --tolerance 2 -o online.yaml"},
      make_command<TrainCommand>};
}

}  // namespace avrflow::cli
