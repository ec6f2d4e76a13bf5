about: Train a detector. avrflow train runs this, and sets the nodes' parameters from data set statistics.

inputs:
  signal: {rate: $rate}
  truth: {kind: events}
params:
  tolerance: {type: duration, about: The maximum distance of a hit from its label.}
  rate: {type: number, default: ~, about: The sample rate of the model.}
  front: {type: path, default: waveform, about: The front-end graph that preprocesses the signal.}

nodes:
  varied: {use: augment, in: {signal: signal, truth: truth}}
  prepared: {use: $front, in: varied.signal}
  learn:
    use: train
    in: {windows: prepared, truth: varied.truth}
    risk: {tolerance: $tolerance}
