about: Keep a network's step detections only where Canny's operator measures at least `height`.
# avrflow run gated levels.csv --set height=1

inputs:
  signal: {channels: 1}
params:
  model: {type: path, default: step, about: The step detector.}
  height: {type: number, default: 1, about: "The minimum height of a step, in the signal's units."}
  within: {type: duration, default: 2, about: The maximum distance between the two detections.}

nodes:
  # The network locates a step accurately, but its score is a confidence, not the step height.
  steps: {use: $model, in: signal}
  # The operator is linear, so its response is the height.
  heights: {use: edge, in: signal, operator: canny}
  high: {use: threshold, in: heights, level: $height}
  both: {use: gate, in: {events: steps, by: high}, within: $within}

outputs: [both]
