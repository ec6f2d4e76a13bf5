// MAT 5 and NPZ, as signals and as labels; and TextGrid.
#include "tests/fuzz/fuzz.hpp"

void avrflow::fuzz::fuzz_input(std::string_view bytes) {
  const char* const name = bytes.starts_with('P')   ? "arrays.npz"
                           : bytes.starts_with('M') ? "arrays.mat"
                                                    : "arrays.TextGrid";
  read_signal(write_input_file(name, bytes));
  read_events(name, {.rate = 100});
}
