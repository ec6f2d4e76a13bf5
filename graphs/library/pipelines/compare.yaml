about: Score two detectors on one recording, and list the events on which they disagree.
# avrflow run compare labelled.csv --set first=old.yaml --set second=new.yaml --set tolerance=50ms

inputs:
  signal: {}
  truth: {kind: events}  # An input of events is given the recording's labels.
params:
  first: {type: path, default: step, about: The first model's file or name.}
  second: {type: path, default: gated, about: The second model's file or name.}
  tolerance: {type: duration, default: 3, about: The maximum distance of a hit from its label.}

nodes:
  # The recording is read once. The detectors' delays may differ: they do not shift event positions.
  first: {use: $first, in: signal}
  second: {use: $second, in: signal}
  first_risk: {use: avr, in: {found: first, truth: truth}, tolerance: $tolerance}
  second_risk: {use: avr, in: {found: second, truth: truth}, tolerance: $tolerance}
  only_first: {use: gate, in: {events: first, by: second}, keep: away, within: $tolerance}
  only_second: {use: gate, in: {events: second, by: first}, keep: away, within: $tolerance}

# --show first_risk gives just one of these.
outputs: [first_risk, second_risk, only_first, only_second]
