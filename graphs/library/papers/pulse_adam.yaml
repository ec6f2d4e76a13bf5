about: Train a pulse detector of the paper's size with the Adam optimiser and tanh units.

inputs:
  signal: {channels: 1}
  truth: {kind: events}
params:
  risk: {default: {tolerance: 1}, about: As for the train node.}
  loss:
    default: {form: product, multiple: 0}
    about: As for the train node. With a cost for multiples, this small network may converge to a broad peak.
  decoder:
    default: {level: 0.5, zone: 0, spacing: 1}
    about: As for the threshold node. If level is unset, it is selected on the training data.
  steps: {type: integer, default: 10000, about: The number of optimiser steps.}
  seed: {type: integer, default: 1}

nodes:
  mended: {use: mend, in: signal, longest: 4, lead_in: true}
  # First differences of the same seven samples, which remove the signal's offset.
  change: {use: fir, in: mended, taps: [1, -1], ahead: 0}
  windows: {use: window, in: change, before: 2, after: 3}
  learn:
    use: train
    in: {windows: windows, truth: truth}
    network: {hidden: [4], activation: tanh}
    risk: $risk
    loss: $loss
    threshold: $decoder
    optimiser: {method: adam, rate: 0.1}
    steps: $steps
    crops: 8
    crop: 256
    seed: $seed

outputs: [learn.progress]
