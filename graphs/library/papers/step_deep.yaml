about: Train the most accurate step detector, a convolutional network over a bank of step operators.

inputs:
  signal: {channels: 1}
  truth: {kind: events}
params:
  risk: {default: {tolerance: 3, displacement: [0.3, 0.6, 0.9]}, about: As for the train node.}
  steps: {type: integer, default: 14000, about: The number of optimiser steps.}
  passes: {type: integer, default: 1, about: Use more than 1 if the source generates new data per pass.}
  seed: {type: integer, default: 1}

nodes:
  mended: {use: mend, in: signal, longest: 4, lead_in: true}
  # The responses are invariant to the signal's offset and sign, so the network need not learn that.
  difference: {use: edge, in: mended, operator: shen_castan, scale: 0.1}
  sharp_1: {use: edge, in: mended, operator: shen_castan, scale: 1.5}
  sharp_2: {use: edge, in: mended, operator: shen_castan, scale: 3}
  sharp_3: {use: edge, in: mended, operator: shen_castan, scale: 7}
  smooth_1: {use: edge, in: mended, operator: canny, scale: 3}
  smooth_2: {use: edge, in: mended, operator: canny, scale: 6}
  bank: {use: combine, in: [difference, sharp_1, sharp_2, sharp_3, smooth_1, smooth_2]}
  learn:
    use: train
    in: {windows: bank, truth: truth}
    network:
      layers:
        - {channels: 16, kernel: 5}
        - {channels: 16, kernel: 3, residual: true}
        - {channels: 16, kernel: 3, residual: true, dilation: 3}
        - {channels: 16, kernel: 3, residual: true, dilation: 6}
        - {channels: 16, kernel: 3, residual: true, dilation: 2}
        - {channels: 16, kernel: 3, residual: true}
    risk: $risk
    # The box loss trains the step probability per sample, then the exact loss which to report. So it
    # needs no non-maximum suppression, and can report steps at adjacent samples.
    loss: [{form: box, radius: 0, until: 0.7}, {form: exact}]
    threshold: {zone: 0, spacing: 0}
    optimiser: {rate: 0.005}
    steps: $steps
    passes: $passes
    crops: 8
    crop: 256
    seed: $seed

outputs: [learn.progress]
