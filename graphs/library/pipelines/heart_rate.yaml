about: Compute the heart rate at each beat of an ECG, from a file or live from stdin.
# some_live_source | avrflow run heart_rate - --rate 250

inputs:
  signal: {channels: 1}  # Of several channels, the one that the model identifies.
params:
  model: {type: path, default: ecg, about: The beat detector.}
  smooth: {type: integer, default: 5, about: The rate is the median over this many beats.}

nodes:
  # A model is a graph, so it is used like any node. It resamples to its own rate.
  beats: {use: $model, in: signal}
  rate: {use: interval, in: beats, smooth: $smooth}

outputs: [rate]
