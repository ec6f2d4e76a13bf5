about: The step experiment of Spreeuwers et al. avrflow reproduce step gives a row for each output.

params:
  seed: {type: integer, default: 1}
  risk:
    default: {tolerance: 3, displacement: [0.3, 0.6, 0.9]}
    about: The costs for training, tuning and scoring. Every other error costs 1.
  noise: {type: number, default: 0.3, about: The noise standard deviation. That of the levels is 1.}
  test_length: {type: duration, default: 1000000, about: The length of the independent test signal.}

nodes:
  data: {use: generate, shape: steps, length: 200000, noise: $noise, seed: $seed}
  endless: {use: generate, shape: steps, length: 200000, noise: $noise, seed: $seed, fresh: true}

  # A detector without training is tuned on its signal's labels, as by avrflow tune.
  sarkar_boyer: {use: step_operator, in: data, operator: sarkar_boyer}
  boie_cox: {use: step_operator, in: data, operator: boie_cox}
  petrou_kittler: {use: step_operator, in: data, operator: petrou_kittler}
  spacek: {use: step_operator, in: data, operator: spacek}
  shen_castan: {use: step_operator, in: data, operator: shen_castan}
  canny: {use: step_operator, in: data, operator: canny}

  nn_avr: {use: step_net, in: [data, data.truth], risk: $risk, seed: $seed}
  nn_sqe: {use: step_net, in: [data, data.truth], risk: $risk, seed: $seed, loss: {form: sqe}}
  nn_best: {use: step_deep, in: [endless, endless.truth], risk: $risk, seed: $seed, passes: 28}

outputs:
  [nn_best, nn_avr, nn_sqe, sarkar_boyer, boie_cox, petrou_kittler, spacek, shen_castan, canny]
