// Event detection with a model: in recordings, in memory buffers and in streamed samples.
#pragma once

#include "graphs/model/model.hpp"
#include "graphs/run/run.hpp"

namespace avrflow {

/// A model with detection methods.
class Detector : public Model {
 public:
  using Model::Model;

  /// Writes `output` for each recording. The caller commits `writer`.
  void detect(std::span<Recording> recordings, Writer& writer, const RunOptions& options = {},
              ModelOutput output = ModelOutput::events) const;
  Collected detect(Recording recording, const RunOptions& options = {},
                   ModelOutput output = ModelOutput::events) const;
  /// For a single-channel signal.
  std::vector<Event> detect(std::span<const float> samples, std::optional<double> rate,
                            const RunOptions& options = {}) const;
};

/// Returns the same events as Detector::detect on the complete signal, each as soon as it is final.
class Stream {
 public:
  /// `channel_count` 0 means the model's channel count. If there are more channels, `select` lists
  /// the indices to use. For samples more precise than float32, `offsets` has the value that the
  /// caller can subtract from each channel.
  Stream(const Model& model, std::optional<double> rate, int channel_count = 0,
         const std::vector<std::string>& select = {}, const std::vector<double>& offsets = {});
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  /// Returns the events that became final with `samples`. The span is valid until the next call.
  std::span<const Event> push(SignalView samples);
  /// The same for a single-channel signal.
  std::span<const Event> push(std::span<const float> samples);
  /// Ends the signal and returns the remaining events.
  std::span<const Event> finish();

  /// Makes `push` also return each interval as soon as it starts, as an event of length 0.
  void enable_starts();

  /// The events' classes and clock.
  const StreamType& get_type() const;
  int get_channel_count() const;
  /// The value to subtract from `channel`: its offset if the model is offset-invariant, else 0.
  double get_offset(int channel) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace avrflow
