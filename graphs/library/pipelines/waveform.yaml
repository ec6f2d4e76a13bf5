about: A front end that outputs each channel and its first difference, normalised in offset and scale.

inputs:
  signal: {}
params:
  span: {type: duration, default: 8192, about: The averaging span of the offset and the scale.}
  recovery: {type: duration, default: 0, about: The span in which the scale recovers from a large event.}
  group: {type: integer, default: 16, about: The number of samples between their updates.}

nodes:
  mended: {use: mend, in: signal, lead_in: true}
  reduced: {use: decimate, in: mended, factor: 1}
  level: {use: normalise, in: reduced, span: $span, recovery: $recovery, group: $group, compress: true}
  change: {use: fir, in: reduced, taps: [1, -1], ahead: 0}
  slope: {use: normalise, in: change, span: $span, recovery: $recovery, baseline: 0, group: $group, compress: true}
  both: {use: combine, in: [level, slope]}

outputs: [both]
