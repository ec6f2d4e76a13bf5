#include "nodes/training/augment_settings.hpp"

namespace avrflow {

Params AugmentSettings::params() {
  return {
      param("seed", seed,
            "Random seed. Each combination of pass and recording has its own random sequence.")
          .at_least(0),
      param("flip", flip,
            "Probability that a channel's sign is inverted, drawn per recording and pass: one "
            "value, or one per channel.")
          .between(0, 1),
      param("stretch", stretch,
            "Time stretching: the speed is multiplied by exp(u), with u uniform in [-stretch, "
            "stretch], drawn per recording and pass.")
          .between(0, 1),
      param("gain", gain,
            "Gain variation: the gain is exp(u), with u uniform in [-gain, gain], drawn at each "
            "segment boundary and interpolated linearly.")
          .between(0, 5),
      param("tilt", tilt,
            "Spectral tilt: frequencies above a random corner are multiplied by exp(u), with u "
            "uniform in [-tilt, tilt], drawn per recording and pass.")
          .between(0, 5),
      param("mix", mix,
            "Channel mixing: each channel receives a random combination of the others, whose "
            "amplitude is about this fraction of its own, drawn per recording and pass.")
          .between(0, 10),
      param("event_gain", event_gain,
            "Each channel's mean waveform around a label is multiplied by about exp(u), with u in "
            "[-event_gain, event_gain], and by a random sign, while the rest of the signal stays; "
            "both are drawn per recording and pass.")
          .between(0, 5),
      param("amplify", amplify, "Probability that part of a segment is amplified 22 to 1000 times.")
          .between(0, 1),
      param("noise", noise,
            "Maximum ratio of the added noise's standard deviation to the signal's. A segment's "
            "ratio is noise * u^2, with u uniform in [0, 1).")
          .between(0, 100),
      param("noise_slope", noise_slope,
            "Weakens the added noise where its mean absolute first difference would exceed this "
            "multiple of the signal's, at a ratio of 1. High-frequency noise would otherwise bury "
            "the events of a smooth signal.")
          .at_least(0),
      param("noisy", noisy, "Probability that noise is added to a segment.").between(0, 1),
      param("noise_files", noise_files,
            "Noise recordings. If set, they supply 75% of the noise bursts, and synthetic noise "
            "the rest."),
      param("background", background,
            "Fraction of the signal that is replaced by noise without events, 1 to 100 times "
            "weaker. It has the signal's spectrum or a flatter one, or is the added noise.")
          .between(0, 1),
      param("cut", cut,
            "Probability that an event is replaced by a straight line with faint noise.")
          .between(0, 1),
      param("pieces", pieces,
            "Fraction of the signal that is split into short recordings by inserting two gaps "
            "per segment, so that the network is trained on many recording boundaries.")
          .between(0, 1),
      param("transient", transient,
            "Probability that an inserted gap has large transients at its edges, as when a sensor "
            "loses contact.")
          .between(0, 1),
      param("segment", segment, "Segment length, which is also the length of a noise burst.")
          .between(16, max_segment_length),
  };
}

}  // namespace avrflow
