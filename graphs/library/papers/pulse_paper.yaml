about: The pulse experiment of Spreeuwers et al. avrflow reproduce pulse gives a row for each output.

params:
  seed: {type: integer, default: 1}
  risk:
    default: {tolerance: 1, miss: 1, false_alarm: 1, multiple: 0}
    about: The costs for training and scoring. The paper has no displacement or multiple cost.
  cycles: {type: integer, default: 5000, about: The number of training epochs.}
  noise: {type: number, default: 1, about: The noise standard deviation before smoothing.}
  test_length: {type: duration, default: 100000, about: The length of the independent test signal.}

nodes:
  shifted: {use: generate, shape: pulses, length: 10000, jitter: 1, noise: $noise, seed: $seed}
  plenty: {use: generate, shape: pulses, length: 200000, jitter: 1, noise: $noise, seed: $seed}
  exact: {use: generate, shape: pulses, length: 10000, jitter: 0, noise: $noise, seed: $seed}

  # The paper's three networks.
  sqe:
    {use: pulse_net, in: [shifted, shifted.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: sqe}}
  avr_sum:
    {use: pulse_net, in: [shifted, shifted.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: sum}}
  avr_product:
    {use: pulse_net, in: [shifted, shifted.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: product}}

  # The SQE network spreads a pulse over three samples, so this sums them, and tunes the threshold.
  sqe_tuned:
    {use: pulse_net, in: [shifted, shifted.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: sqe}, decoder: {zone: 1, spacing: 2}}

  # A network of the same size, trained with Adam.
  adam_product: {use: pulse_adam, in: [plenty, plenty.truth], risk: $risk, seed: $seed}
  adam_sqe_tuned:
    {use: pulse_adam, in: [plenty, plenty.truth], risk: $risk, seed: $seed,
     loss: {form: sqe}, decoder: {zone: 1, spacing: 2}}

  # The control. With exact labels, only the multiple cost prevents a detection at each sample of a zone.
  control_sqe:
    {use: pulse_net, in: [exact, exact.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: sqe}}
  control_sum:
    {use: pulse_net, in: [exact, exact.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: sum, multiple: 1, displacement: [0.3]}}
  control_product:
    {use: pulse_net, in: [exact, exact.truth], risk: $risk, cycles: $cycles, seed: $seed,
     loss: {form: product, multiple: 1, displacement: [0.3]}}

outputs:
  [sqe, avr_sum, avr_product, sqe_tuned, adam_product, adam_sqe_tuned,
   control_sqe, control_sum, control_product]
