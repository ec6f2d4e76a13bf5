about: Train a 15-8-1 step detector on windows with offset and sign removed. Used by step_paper.

inputs:
  signal: {channels: 1}
  truth: {kind: events}
params:
  risk: {default: {tolerance: 3, displacement: [0.3, 0.6, 0.9]}, about: As for the train node.}
  loss: {default: [{form: sum, until: 0.5}, {form: exact}], about: As for the train node.}
  steps: {type: integer, default: 6000, about: The number of optimiser steps.}
  seed: {type: integer, default: 1}

nodes:
  windows: {use: window, in: signal, before: 7, after: 7}
  levelled: {use: level, in: windows}
  learn:
    use: train
    in: {windows: levelled, truth: truth}
    network: {hidden: [8], activation: tanh}
    risk: $risk
    loss: $loss
    threshold: {zone: 0, spacing: 1}
    optimiser: {rate: 0.02}
    steps: $steps
    crops: 8
    crop: 256
    seed: $seed

outputs: [learn.progress]
