#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/contract/job.hpp"
#include "nodes/formats/io/output_file.hpp"
#include "nodes/sinks/tap.hpp"

namespace avrflow {
namespace {

/// One output file for all recordings of a job, committed only if the job succeeds.
struct OutputFileState : PersistentState {
  std::unique_ptr<Writer> writer;

  void finalize_job() override {
    try {
      if (writer) writer->commit_output(is_cancelled() ? ".partial" : "");
    } catch (const BrokenPipe&) {
      writer.reset();  // The job's other files are still to be committed.
    }
  }
};

class Write : public Node {
 public:
  Params params() override {
    return {param("path", path_, "Path of the output file, or - for stdout.").required(),
            param("format", format_,
                  "Output format. By default it is inferred from the extension of `path`."),
            param("starts", includes_starts_,
                  "Also write a row without an end as soon as an interval starts.")};
  }

  Shape prepare(const Context& context) override {
    check_writable(path_.name, format_, context.in[0]);
    context_.emplace(context);
    file_ = &context.job.get_persistent_state<OutputFileState>(context.name);
    return {};
  }

  void process(const Tick& tick) override {
    const Job& job = context_->job;
    if (!job.is_output_pass()) return;
    if (!tap_) {
      if (!file_->writer)
        file_->writer = open_writer(path_.name, {.format = format_,
                                                 .has_record_column = job.recording_count > 1,
                                                 .includes_starts = includes_starts_});
      tap_.emplace(*file_->writer).prepare(*context_);
    }
    tap_->process(tick);
  }

  void flush_output() override {
    if (tap_) tap_->flush_output();
  }

 private:
  Path path_;
  std::string format_;
  bool includes_starts_ = false;
  std::optional<Context> context_;
  OutputFileState* file_ = nullptr;
  std::optional<Tap> tap_;  ///< Created on the first tick of the output pass.
};

}  // namespace

NodeType write_node() {
  return {"write",
          "Writes a signal, events, intervals or records to a file.",
          {{"stream", {Kind::signal, Kind::events, Kind::records}}},
          {},
          make<Write>,
          false,
          NodeRole::other,
          true};
}

}  // namespace avrflow
