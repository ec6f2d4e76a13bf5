about: Pick P and S waves, and give each earthquake's S-P time and S amplitude.
# avrflow run seismic_picks station.csv --set model=picker.yaml --absolute-time

inputs:
  signal: {}
params:
  model: {type: path, about: A model that was trained with the classes P and S.}
  max_delay: {type: number, default: 30, about: The longest S-P time in seconds.}

nodes:
  picks: {use: $model, in: signal}
  pairs: {use: interval, in: picks, from: P, to: S}
  near: {use: filter_events, in: pairs, field: interval_s, below: $max_delay}
  # Each row keeps its S-P time, interval_s, and gains the amplitudes.
  earthquakes: {use: measure_events, in: {events: near, signal: signal}, after: 2s, statistics: [peak_to_peak]}

outputs: [picks, earthquakes]
