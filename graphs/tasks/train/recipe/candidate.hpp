// The design choices that model selection compares. Everything else is derived from them.
#pragma once

#include "nodes/contract/param.hpp"

namespace avrflow {

enum class FrontEnd { waveform, absolute, spectrum, fine_spectrum };

inline std::vector<std::string> names(FrontEnd /*unused*/) {
  return {"waveform", "absolute", "spectrum", "fine_spectrum"};
}

enum class Topology { multi_scale, long_context, dilated };

inline std::vector<std::string> names(Topology /*unused*/) {
  return {"multi_scale", "long_context", "dilated"};
}

struct Candidate {
  FrontEnd front_end = FrontEnd::waveform;
  bool is_smoothed = false;  ///< The waveform is decimated to 2 samples per stride.
  int span = 1024;           ///< Of the normaliser, in strides.
  double stride_factor = 1;  ///< Times the stride that the tolerance gives.
  Topology topology = Topology::multi_scale;
  int width = 12;
  bool shares_filters = false;  ///< One filter bank for all channels.
  bool flips_sign = false;
  bool mixes_channels = false;
  bool adds_noise = true;
  /// Augmentation replaces some of the signal by noise without events.
  bool has_background = true;
  bool is_distorted = true;  ///< Augmentation varies the gain and the spectrum.
  double stretch = 0.3;
  bool sums_zone = true;  ///< Otherwise the decoder takes single frames, and needs less look-ahead.
  bool limits_look_ahead = true;

  bool is_spectral() const {
    return front_end == FrontEnd::spectrum || front_end == FrontEnd::fine_spectrum;
  }
  /// Scales the training of the chosen candidate. A long context has crops of twice the length.
  double get_schedule_factor() const { return topology == Topology::long_context ? 0.5 : 1; }
  Params params() {
    return {param("front_end", front_end, ""),
            param("smoothed", is_smoothed, ""),
            param("span", span, "").between(1, 1e6),
            param("stride_factor", stride_factor, "").between(0.25, 4),
            param("topology", topology, ""),
            param("width", width, "").between(1, 256),
            param("shared_filters", shares_filters, ""),
            param("sign_flips", flips_sign, ""),
            param("mixed_channels", mixes_channels, ""),
            param("noise", adds_noise, ""),
            param("background", has_background, ""),
            param("distorted", is_distorted, ""),
            param("stretch", stretch, "").between(0, 1),
            param("zone", sums_zone, "")};
  }
};

}  // namespace avrflow
