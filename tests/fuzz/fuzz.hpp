// Shared helpers of the fuzz targets. Throwing Error is the only way a parser may fail.
#pragma once

#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "nodes/contract/diagnostics/call_context.hpp"
#include "nodes/formats/labels/labels.hpp"
#include "nodes/formats/signal_reader.hpp"

namespace avrflow::fuzz {

/// Each target defines this.
void fuzz_input(std::string_view bytes);

inline void require_condition(bool condition) {
  if (!condition) std::abort();
}

template <class Action>
void run_allowing_errors(Action action) {
  try {
    action();
  } catch (const Error& error) {
    require_condition(!error.cause.empty());
  }
}

/// Writes a file in the working directory, and returns its name.
inline std::string write_input_file(const std::string& name, std::string_view bytes) {
  std::filesystem::remove(name);  // Faster than truncating the file.
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

/// Reads up to 4 channels at channel 0's rate. Stops after 50 blocks, since a gap may be very long.
inline void read_signal(const std::string& path, const ReadOptions& options = {}) {
  run_allowing_errors([&] {
    const auto reader = open_signal(path, options);
    const auto& channels = reader->get_channels();
    require_condition(!channels.empty() && channels[0].rate.value_or(1) > 0);
    std::vector<int> channel_indices;
    for (int c = 0; c < std::ssize(channels) && channel_indices.size() < 4; ++c)
      if (channels[c].rate == channels[0].rate) channel_indices.push_back(c);
    const auto timeline = std::make_shared<Timeline>();
    reader->set_timeline(timeline);
    for (const int c : channel_indices) require_condition(std::isfinite(reader->remove_offset(c)));
    Signal block(static_cast<int>(channel_indices.size()), {0, 100});
    for (int i = 0; i < 50; ++i) {
      const Index frame_count = reader->read_frames(channel_indices, block.get_span());
      if (frame_count == 0) break;
      for (const float sample : block.get_view()[0].first(frame_count))
        require_condition(!std::isinf(sample));
    }
  });
}

/// Like read_signal, but reads `bytes` from a pipe, where a malformed line is not an error.
inline void read_piped_signal(std::string_view bytes, const ReadOptions& options = {}) {
  std::array<int, 2> pipe_descriptors{};
  require_condition(pipe(pipe_descriptors.data()) == 0);
  const std::string_view piped_bytes = bytes.substr(0, 16384);  // Fits in the pipe buffer.
  require_condition(write(pipe_descriptors[1], piped_bytes.data(), piped_bytes.size()) ==
                    std::ssize(piped_bytes));
  close(pipe_descriptors[1]);
  read_signal("/dev/fd/" + std::to_string(pipe_descriptors[0]), options);
  close(pipe_descriptors[0]);
}

inline void read_events(const std::string& path, const LabelOptions& options = {}) {
  run_allowing_errors([&] {
    const Labels labels = read_labels(path, options);
    require_condition(std::ranges::is_sorted(labels.events, {}, &Event::sample));
    for (const Event& event : labels.events)
      require_condition(event.label < std::ssize(labels.classes));
  });
}

}  // namespace avrflow::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): a target is one source file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  avrflow::on_warning([](const std::string& /*message*/) {});
  avrflow::fuzz::fuzz_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
