about: Output a recording or its labels unchanged, for format conversion. avrflow convert runs this.

inputs:
  stream: {kind: $kind}
params:
  kind: {type: text, default: signal, about: "signal, or events for the labels."}

outputs: [stream]
