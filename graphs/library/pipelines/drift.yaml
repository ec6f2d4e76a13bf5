about: Train online on a labelled stream that drifts, and compare with a frozen model.
# labelled_source | avrflow run drift - --set frozen=model.yaml --show online_risk

inputs:
  signal: {}
  truth: {kind: events}
params:
  frozen: {type: path, default: pulse, about: A model that was trained before the drift.}
  tolerance: {type: duration, default: 2, about: The maximum distance of a hit from its label.}
  every: {type: duration, default: ~, about: The interval between outputs of the running counts.}

nodes:
  frozen: {use: $frozen, in: signal}

  # This network suits events a few samples wide. Widen the window for slower ones.
  clean: {use: normalise, in: signal, span: 1000}
  windows: {use: window, in: clean, before: 12, after: 12}
  # The network starts untrained. Each output is computed before training on the labels at that
  # position, so the risk is measured on unseen data.
  learn:
    use: train
    in: {windows: windows, truth: truth}
    online: true
    history: 4000  # Older samples are discarded, so that the model tracks the drift.
    crop: 32
    crops: 8
    balance: 0
    network: {hidden: [24]}
    risk: {tolerance: $tolerance}
    loss: {form: log_product, radius: 1}
    optimiser: {rate: 0.01}
  online: {use: threshold, in: learn, level: 0.5, zone: 1, spacing: 3}

  frozen_risk: {use: avr, in: {found: frozen, truth: truth}, tolerance: $tolerance, every: $every}
  online_risk: {use: avr, in: {found: online, truth: truth}, tolerance: $tolerance, every: $every}

outputs: [frozen_risk, online_risk]
