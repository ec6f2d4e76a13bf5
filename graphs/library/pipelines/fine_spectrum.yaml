about: An audio front end like spectrum, with many bands of a long window and a few of a short one.

inputs:
  signal: {}
params:
  window: {type: duration, default: 1024, about: The window length that resolves frequency.}
  short_window: {type: duration, default: 256, about: The window length that resolves time.}
  hop: {type: duration, default: 128, about: The interval between consecutive spectra.}
  span: {type: duration, default: 262144, about: The averaging span of the running means.}
  group: {type: integer, default: 16, about: The number of spectra between updates of the means.}

nodes:
  mended: {use: mend, in: signal, lead_in: true}
  narrow: {use: bands, in: mended, count: 48, window: $window, hop: $hop}
  wide: {use: bands, in: mended, count: 16, window: $short_window, hop: $hop}
  energies: {use: combine, in: [narrow, wide]}
  relative: {use: normalise, in: energies, span: 0, baseline: $span, group: $group}
  scaled: {use: map, in: relative, gain: 0.33}

outputs: [scaled]
