about: Train the 7-4-1 pulse detector of Spreeuwers et al. with their hyperparameters. Used by pulse_paper.

inputs:
  signal: {channels: 1}
  truth: {kind: events}
params:
  risk: {default: {tolerance: 1, multiple: 0}, about: As for the train node.}
  loss: {default: {form: sum}, about: "As for the train node. The sum form is equation 16."}
  decoder:
    default: {level: 0.5, zone: 0, spacing: 0}
    about: As for the threshold node. If level is unset, it is selected on the training data.
  cycles: {type: integer, default: 5000, about: "The number of optimiser steps, each on 10,000 samples."}
  seed: {type: integer, default: 1}

nodes:
  windows: {use: window, in: signal, before: 3, after: 3}
  learn:
    use: train
    in: {windows: windows, truth: truth}
    network: {hidden: [4], activation: logistic}
    risk: $risk
    loss: $loss
    initial: 0.1
    optimiser: {method: sgd, rate: 0.0005, momentum: 0, anneal: false}  # Equals 0.001 on loss / 2.
    threshold: $decoder
    steps: $cycles
    crops: 1
    crop: 10000
    passes: 25  # Each gives a point on the learning curves.
    balance: 0
    average: 0
    seed: $seed

outputs: [learn.progress]
