about: An audio front end that outputs log band energies minus their running means.

inputs:
  signal: {}
params:
  window: {type: duration, default: 256, about: The window length of each spectrum.}
  hop: {type: duration, default: 64, about: The interval between consecutive spectra.}
  span: {type: duration, default: 131072, about: The averaging span of the running means.}
  group: {type: integer, default: 16, about: The number of spectra between updates of the means.}

nodes:
  mended: {use: mend, in: signal, lead_in: true}
  energies: {use: bands, in: mended, window: $window, hop: $hop}
  relative: {use: normalise, in: energies, span: 0, baseline: $span, group: $group}
  scaled: {use: map, in: relative, gain: 0.33}

outputs: [scaled]
