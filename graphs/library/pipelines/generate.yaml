about: Generate a synthetic labelled signal. This is what avrflow generate runs.

nodes:
  made: {use: generate}
  column: {use: marks, in: made.truth}
  table: {use: combine, in: [made.signal, column]}

outputs: [made.signal, made.truth, table]
