about: Find steps with a classical operator, without training. avrflow tune sets scale, level and spacing.

inputs:
  signal: {channels: 1}
params:
  operator: {type: text, default: canny, about: As for the edge node.}
  scale: {type: duration, default: 2, about: The operator's width.}
  level: {type: number, default: 0.6, about: The threshold on the estimated step height.}
  spacing: {type: integer, default: 2, about: A step is suppressed by a stronger one within this distance.}

nodes:
  response: {use: edge, in: signal, operator: $operator, scale: $scale}
  steps: {use: threshold, in: response, level: $level, spacing: $spacing}

outputs: [steps]
