// Runs a graph over recordings, in as many passes as its train nodes need.
#pragma once

#include <variant>
#include "graphs/plan/flat_graph.hpp"
#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/recording/recording.hpp"
#include "nodes/formats/writer.hpp"

namespace avrflow {

/// One complete stream of one recording.
struct Collected {
  std::string record;
  StreamType type;
  std::vector<std::vector<float>> channels;
  std::vector<Event> events;
  std::vector<Range> ignored;
  std::vector<double> records;

  Index get_row_count() const {
    return type.kind == Kind::records ? std::ssize(records) / type.width() : 0;
  }
  /// A field of a row of records; a negative row counts from the end.
  double get_field(const std::string& name, Index row = -1) const;
  /// For events. They are sorted by sample.
  Labels convert_to_labels() const;
  /// Writes the events or the records to `writer`.
  void write_stream_to(Writer& writer) const;
};

class Collector : public Writer {
 public:
  std::vector<Collected> streams;  ///< One for each recording.

  void begin_recording(const StreamType& type, const std::string& record) override;
  void write_block(const Input& block) override;
  void flush_output() override {}
  void commit_output(const std::string& /*suffix*/) override {}
};

/// The seconds spent in each node, by name.
using Profile = std::map<std::string, double>;

/// None of these options affects the output.
struct RunOptions {
  int threads = 0;  ///< 0 means one thread per core.
  Index block = 0;  ///< The maximum number of samples per tick; 0 means automatic.
  Profile* profile = nullptr;
  /// Called from any thread during the final pass, with the sample count since the previous call.
  std::function<void(Index samples)> on_samples;
  std::function<void(const Progress&)> on_training;
  /// Called with the current model after each pass but the last; if online, after each batch.
  std::function<void(const std::function<Graph()>& model)> on_pass;
};

/// Output i of the graph goes to `outputs[i]`, if that exists and is not null; the caller commits
/// them. A graph without inputs takes no recordings. Returns the models that it has trained, after
/// saving those that name a file.
std::vector<Graph> run(const FlatGraph& graph, std::span<Recording> recordings,
                       const std::vector<Writer*>& outputs, const RunOptions& options = {});

/// The source of one of a graph's inputs.
struct InputBinding {
  std::string name;
  /// A path is that of a recording or of a label file, as the input's kind requires.
  std::variant<std::string, Recording, Labels> source;
};

/// Connects each bound input of `graph` to its own source. The other inputs take the signal and the
/// labels of `recordings`. If that is empty, it receives the first bound signal. `options` apply to
/// paths. Also selects the channels that each input needs.
void bind_inputs(FlatGraph& graph, std::vector<Recording>& recordings,
                 std::vector<InputBinding> bindings, const RecordingOptions& options = {});

/// Throws what `run` would throw before it reads samples.
void check_run(const FlatGraph& graph, std::span<Recording> recordings);

/// Throws if the graph has no outputs and writes no file.
void check_has_results(const FlatGraph& graph);

/// The source that feeds a graph's inputs from a recording.
std::unique_ptr<Source> create_recording_source(const FlatGraph& graph, Recording& recording);

}  // namespace avrflow
