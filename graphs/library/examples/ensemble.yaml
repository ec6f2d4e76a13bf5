about: Average the scores of two models, and find the events in that average.
# avrflow bundle ensemble --set first=a.yaml --set second=b.yaml -o both.yaml

inputs:
  signal: {}
params:
  first: {type: path, about: The first model's file or name.}
  second: {type: path, about: A model with the same classes and stride.}
  level: {default: 0.5, about: The score that an event must reach.}
  zone: {type: duration, default: 1, about: "The models' zone, from their node `events`."}
  spacing: {type: duration, default: 4, about: "The models' spacing, from the same node."}

nodes:
  first: {use: $first, in: signal}
  second: {use: $second, in: signal}
  average: {use: combine, in: [first.scores, second.scores], operation: mean}
  events: {use: threshold, in: average, level: $level, zone: $zone, spacing: $spacing}

outputs: {events: events, scores: average}
