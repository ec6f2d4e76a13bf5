// A WFDB annotation file is a sequence of 16-bit words: a code in the top 6 bits, and the number of
// samples since the previous annotation in the low 10 bits.
#pragma once

#include <string_view>

namespace avrflow::wfdb {

/// The symbol of each code; a space where it has none.
inline constexpr std::string_view symbols = " NLRaVFJASEj/Q~ | sT*D\"=pB^t+u?![]en@xf()r";
inline constexpr std::string_view beat_symbols = "NLRBAaJSVrFejnE/fQ?";

enum Code {
  normal = 1,
  note = 22,
  rhythm = 28,
  flutter_on = 32,
  flutter_off = 33,
  wave_onset = 39,
  wave_offset = 40,
  skip = 59,  ///< A longer interval follows. The codes above it add fields to an annotation.
  aux = 63,   ///< Text follows.
};

inline constexpr int interval_bits = 10;
inline constexpr int max_interval = (1 << interval_bits) - 1;
inline constexpr std::string_view resolution_note = "## time resolution: ";
/// Written at sample 0 if any class is not a beat. Other readers skip a note that starts with #.
inline constexpr std::string_view all_labels_note =
    "# every annotation is a label, of the class in its note or symbol";

}  // namespace avrflow::wfdb
