about: Run a model over a recording. This is what avrflow detect runs.

inputs:
  signal: {}
params:
  model: {type: path, about: A model's file or name.}

nodes:
  detector: {use: $model, in: signal}

outputs: [detector]
