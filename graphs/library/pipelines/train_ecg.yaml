about: The training graph of the ecg model, for avrflow train --graph. Unstated settings are derived.

inputs:
  signal: {channels: 1, rate: 120}
  truth: {kind: events}

nodes:
  # A label is placed in one lead, and a beat may peak 50 ms later in another.
  placed: {use: snap, in: {events: truth, signal: signal}, within: 80ms, width: 17.4ms, templates: 8}
  varied:
    use: augment
    in: {signal: signal, truth: placed}
    flip: 0.5
    noise: 1.5
    noisy: 0.6
    background: 0.1
    cut: 0.05
    segment: 3.2s
  mended: {use: mend, in: varied.signal, longest: 2, lead_in: true}
  # Zeros at 50 and 60 Hz.
  notch: {use: fir, in: mended, taps: [0.134, 0.366, 0.366, 0.134], ahead: 0}
  level: {use: normalise, in: notch, span: 8s, baseline: 0.25s, group: 6}
  # Stronger compression would make a P wave nearly as high as a beat.
  scaled: {use: map, in: level, gain: 0.25}
  prepared: {use: map, in: scaled, function: asinh}
  learn:
    use: train
    in: {windows: prepared, truth: varied.truth}
    risk: {tolerance: 50ms}
    network:
      # The default multi-scale network, with 20 outputs per second and 300 ms of look-ahead.
      layers:
        - {channels: 12, kernel: 12, stride: 3, ahead: 3}
        - {channels: 12, kernel: 4, stride: 2, ahead: 1}
        - {channels: 12, kernel: 3, ahead: 1, residual: true}
        - {channels: 12, kernel: 4, ahead: 1, stride: 2}
        - {channels: 12, kernel: 3, ahead: 1, residual: true}
        - {channels: 12, kernel: 4, ahead: 0, stride: 2}
        - {channels: 12, kernel: 3, ahead: 0, residual: true}
        - {channels: 12, kernel: 4, ahead: 0, stride: 2}
        - {channels: 12, kernel: 3, ahead: 0, residual: true}
        - {channels: 12, kernel: 4, ahead: 0, stride: 2}
        - {channels: 12, kernel: 3, ahead: 0, residual: true}
        - {channels: 12, kernel: 3, ahead: 0, residual: true, skip: 9}
        - {channels: 12, kernel: 3, ahead: 0, residual: true, skip: 7}
        - {channels: 12, kernel: 3, ahead: 0, residual: true, skip: 5}
        - {channels: 12, kernel: 3, ahead: 1, residual: true, skip: 3}
    # The folds hold mostly synthetic examples, so this calibration is from held-out recordings.
    threshold: {spacing: 100ms, ahead: 50ms, calibration: [{slope: 1.35, bias: -1.15}]}
    hard: 0.4
    memory: 600
