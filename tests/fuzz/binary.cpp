// EDF and BDF with their annotations, WAV and NPY.
#include "tests/fuzz/fuzz.hpp"

void avrflow::fuzz::fuzz_input(std::string_view bytes) {
  if (bytes.starts_with("\x93")) {
    read_signal(write_input_file("binary.npy", bytes), {.format = "npy"});
  } else if (bytes.starts_with('R') || bytes.starts_with('B')) {
    read_signal(write_input_file("binary.wav", bytes), {.format = "wav"});
  } else {
    const std::string path = write_input_file("binary.edf", bytes);
    read_signal(path, {.format = "edf"});
    read_events(path);
  }
}
