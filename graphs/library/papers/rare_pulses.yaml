about: Train on rare pulses with and without class balancing. avrflow reproduce balance sweeps `steps`.

params:
  seed: {type: integer, default: 1}
  risk: {default: {tolerance: 1}, about: The tolerance and costs for training and scoring.}
  gap: {type: duration, default: 1000, about: The mean distance between pulses.}
  steps: {type: integer, default: 1024, about: The number of optimiser steps.}
  crops: {type: integer, default: 32, about: The number of crops per step.}
  crop: {type: integer, default: 4, about: The crop length in samples. A long crop is mostly background.}
  test_length: {type: duration, default: 1000000, about: The length of the independent test signal.}

nodes:
  data: {use: generate, shape: pulses, length: 500000, gap: $gap, jitter: 1, seed: $seed}
  windows: {use: window, in: data, before: 3, after: 3}

  # Each node uses the tested learning rate that reaches a risk of 0.25 in about the fewest steps.
  balanced:
    use: train
    in: {windows: windows, truth: data.truth}
    network: {hidden: [4], activation: tanh}
    loss: {form: product}
    optimiser: {rate: 0.3}
    risk: $risk
    steps: $steps
    crops: $crops
    crop: $crop
    seed: $seed
  natural:
    use: train
    in: {windows: windows, truth: data.truth}
    network: {hidden: [4], activation: tanh}
    loss: {form: product}
    optimiser: {rate: 0.07}
    risk: $risk
    steps: $steps
    crops: $crops
    crop: $crop
    seed: $seed
    balance: 0

outputs: {balanced: balanced.progress, natural: natural.progress}
