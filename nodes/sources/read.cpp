#include "nodes/sources/playback.hpp"

namespace avrflow {
namespace {

class Read : public Source {
 public:
  Params params() override {
    return Params{param("path", path_, "Path of the recording, or - for stdin.").required()} +
           options_.params();
  }

  Shape prepare(const Context& context) override {
    recording_.emplace(path_.name, options_);
    return playback_.emplace(*recording_, recording_->has_labels()).prepare(context);
  }

  std::vector<double> adapt_to_consumers(ConsumerProperties consumers) override {
    return playback_->adapt_to_consumers(consumers);
  }

  SupplyResult supply_frames(Range frames, std::span<const Output> out) override {
    return playback_->supply_frames(frames, out);
  }

 private:
  Path path_;
  RecordingOptions options_;
  std::optional<Recording> recording_;
  std::optional<Playback> playback_;
};

}  // namespace

NodeType read_node() {
  return {"read",
          "Reads a recording, and its labels if it has any.",
          {},
          {{"signal", {Kind::signal}}, {"truth", {Kind::events}}},
          make<Read>};
}

}  // namespace avrflow
