// A WFDB record: its header, samples and annotations, and the headers of two segments.
#include "tests/fuzz/fuzz.hpp"

void avrflow::fuzz::fuzz_input(std::string_view bytes) {
  constexpr std::string_view file_separator = "<next file>";
  for (const char* const name : {"a.hea", "a.dat", "a.atr", "b.hea", "c.hea"}) {
    const std::string_view file_content = bytes.substr(0, bytes.find(file_separator));
    bytes.remove_prefix(std::min(bytes.size(), file_content.size() + file_separator.size()));
    write_input_file(name, file_content);
  }
  read_signal("a.hea");
  read_events("a.atr", {.rate = 360});
}
