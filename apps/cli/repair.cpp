#include "graphs/tasks/report/repair.hpp"

#include <filesystem>

#include "apps/cli/options.hpp"
#include "apps/cli/output.hpp"
#include "graphs/spec/graph.hpp"

namespace avrflow::cli {
namespace {

/// Writes `member` of each recording's result.
void write_results(std::span<const Recording> recordings, std::span<const RepairResult> results,
                   Labels RepairResult::*member, Writer& writer) {
  // The first recording determines the columns, so recordings with classes are written first.
  for (const bool has_classes : {true, false})
    for (std::size_t i = 0; i < recordings.size(); ++i) {
      const Labels& labels = results[i].*member;
      if ((labels.classes != std::vector<std::string>{"event"}) != has_classes) continue;
      writer.begin_recording({Kind::events, results[i].clock, labels.classes},
                             recordings[i].get_name());
      writer.write_block({.events = labels.events, .ignored = labels.ignored});
    }
}

std::string format_repair_summary(const std::string& record, RepairResult& result) {
  const auto spurious_count =
      std::ranges::count_if(result.suspect_labels.events, [&](const Event& suspect_label) {
        return result.suspect_labels.classes[suspect_label.label].starts_with("spurious");
      });
  for (Index& displacement : result.displacements) displacement = std::abs(displacement);
  std::ranges::sort(result.displacements);
  return fmt::format(
      "{}: {} labels matched (median displacement in samples: {}), {} missing, {} spurious\n",
      record, result.displacements.size(),
      result.displacements.empty() ? 0 : result.displacements[result.displacements.size() / 2],
      std::ssize(result.suspect_labels.events) - spurious_count, spurious_count);
}

class RepairCommand : public Command {
 public:
  Params get_options() override {
    return Params{
               param("output", labels_path_, "The file for the repaired labels, or - for stdout.")
                   .required(),
               param("doubts", suspect_labels_path_,
                     "The file for suspected missing or spurious labels; by default stdout, "
                     "unless -o is stdout.")} +
           repair_options_.params() +
           Params{overrides_.create_param("Override a model parameter, such as level=0.8.")} +
           input_.params() + execution_.params();
  }

  void execute_command(const StringList& operands) override {
    if (suspect_labels_path_.name.empty() && labels_path_.name != "-")
      suspect_labels_path_ = Path{"-"};
    const auto get_canonical_path = [](const Path& file) {
      return std::filesystem::weakly_canonical(std::filesystem::current_path() / file.name);
    };
    if (get_canonical_path(suspect_labels_path_) == get_canonical_path(labels_path_))
      throw UsageError("-o and --doubts name the same file");
    const Model model(load_graph(operands[0]), overrides_.parse_settings());
    auto recordings = open_recordings(std::span(operands).subspan(1), input_);
    const RunOptions options = execution_.create_run_options(recordings);
    std::vector<RepairResult> results;
    results.reserve(recordings.size());
    for (Recording& recording : recordings)
      results.push_back(repair_labels(model, recording, repair_options_, options));
    execution_.finish_run();

    // Both are opened before either is written, so that neither is created if one fails to open.
    const bool has_multiple_recordings = recordings.size() > 1;
    const bool has_ignored_ranges =
        std::ranges::any_of(results, [](auto& result) { return !result.labels.ignored.empty(); });
    const auto label_writer = open_writer(
        labels_path_.name, {.has_record_column = has_multiple_recordings,
                            .has_ignored_ranges = has_ignored_ranges,
                            .is_label_output = true,
                            .has_end_column = std::ranges::any_of(
                                results, [](auto& result) { return result.labels.has_ends(); })});
    const auto suspect_writer =
        suspect_labels_path_.name.empty()
            ? nullptr
            : open_writer(suspect_labels_path_.name, {.has_record_column = has_multiple_recordings,
                                                      .has_end_column = model.has_intervals()});
    const auto write_and_prepare = [&](Labels RepairResult::*member, Writer& writer) {
      write_results(recordings, results, member, writer);
      writer.prepare_commit("");
    };
    // Write stdout last, since a closed pipe terminates the program.
    const bool has_suspect_file = suspect_writer && suspect_labels_path_.name != "-";
    if (has_suspect_file) write_and_prepare(&RepairResult::suspect_labels, *suspect_writer);
    if (labels_path_.name != "-") {
      write_and_prepare(&RepairResult::labels, *label_writer);
      commit_writer(*label_writer, labels_path_.name);
    }
    if (suspect_labels_path_.name == "-")
      write_and_prepare(&RepairResult::suspect_labels, *suspect_writer);
    if (suspect_writer) commit_writer(*suspect_writer, suspect_labels_path_.name);
    if (labels_path_.name == "-") {
      write_and_prepare(&RepairResult::labels, *label_writer);
      commit_writer(*label_writer, labels_path_.name);
    }
    for (std::size_t i = 0; i < recordings.size(); ++i)
      std::fputs(format_repair_summary(recordings[i].get_name(), results[i]).c_str(), stderr);
  }

 private:
  Path labels_path_;
  Path suspect_labels_path_;
  RepairOptions repair_options_;
  Overrides overrides_;
  RecordingOptions input_;
  ExecutionOptions execution_;
};

}  // namespace

CommandType create_repair_command() {
  return {"repair",
          "MODEL RECORDING... -o LABELS",
          2,
          CommandType::unlimited,
          "Moves labels to the detected positions. It lists suspected missing or spurious labels "
          "for review. The model may be trained on the same imprecise labels.",
          {"avrflow repair model.yaml a.csv -o a.repaired.csv",
           "avrflow repair model.yaml a.csv --drop-spurious -o fixed.csv --doubts doubts.csv"},
          make_command<RepairCommand>};
}

}  // namespace avrflow::cli
