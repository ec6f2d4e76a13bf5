// Text tables, of signals and of labels.
#include "tests/fuzz/fuzz.hpp"

void avrflow::fuzz::fuzz_input(std::string_view bytes) {
  const std::string path = write_input_file("table.csv", bytes);
  // The input length selects the options, so that a seed file is an ordinary table.
  const auto option_index = bytes.size() % 8;
  const ReadOptions options{
      .format = bytes.starts_with("TIMESERIES") ? "" : "csv",
      .separator = option_index == 1 ? "space" : "",
      .decimal = option_index == 2 ? "comma" : "",
      .time_column = option_index == 3 ? "0" : "",
      .encoding = option_index == 5   ? "UTF-16LE"
                  : option_index == 6 ? "latin1"
                                      : "",
      .rate = option_index == 4 ? std::optional(250.0) : std::nullopt,
      .missing = option_index == 7 ? std::vector<std::string>{"-1"} : std::vector<std::string>()};
  read_signal(path, options);
  read_piped_signal(bytes, options);
  read_events(
      bytes.starts_with("Mk") ? write_input_file("table.vmrk", bytes) : path,
      {.rate = option_index % 2 == 0 ? std::optional(250.0) : std::nullopt,
       .record = option_index < 4 ? "a/x.csv" : "",
       .start_time = StartTime{option_index == 0 ? 1.7e9 : 2, false, false, option_index == 2},
       .scan_times = [] {
         return RecordingTimes{std::make_shared<Timeline>(), 10000};
       }});
}
