about: Score a model on a labelled recording. This is what avrflow score runs.

inputs:
  signal: {}
  truth: {kind: events}
params:
  model: {type: path, about: A model's file or name.}
  tolerance: {type: duration, about: The maximum distance of a hit from its label.}

nodes:
  detector: {use: $model, in: signal}
  risk: {use: avr, in: {found: detector, truth: truth}, tolerance: $tolerance}

outputs: [risk]
