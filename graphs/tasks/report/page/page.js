// The page's summary metrics, tables and charts.

const { model, score, recordings } = report;
const formatFixed = (x) => (x === null || Number.isNaN(x) ? "–" : x.toFixed(4));
const formatPercent = (x) => (x === null ? "–" : `${(100 * x).toFixed(2)}%`);
const formatPlural = (n, noun) => `${formatCount(n)} ${noun}${n === 1 ? "" : "s"}`;
const sumBy = (items, getValue) => items.reduce((sum, item) => sum + getValue(item), 0);
const formatDuration = (samples, rate) =>
  formatPlural(Math.ceil(samples), "sample") + (rate ? ` (${formatSignificant((1000 * samples) / rate)} ms)` : "");

function drawHeading() {
  const subject = recordings.length > 1 ? formatPlural(recordings.length, "recording") : recordings[0].name;
  document.title = $("title").textContent = `${model.name} on ${subject}`;
  const labelled = recordings.find((recording) => recording.labelled);
  const detections = sumBy(recordings, (recording) => recording.found.count);
  const errorCount = (score?.errors ?? 0) + sumBy(recordings, (r) => (r.labelled ? 0 : r.found.count));
  $("subtitle").textContent =
    (score?.overlap ? `A hit and its label overlap by at least ${score.overlap} of their union.`
     : score ? `A hit lies within ${formatDuration(labelled.tolerance, labelled.rate)} of its label.`
           : "There are no labels, so nothing is scored.") +
    (errorCount > rankedErrors.length
      ? ` The plots mark the worst ${formatCount(rankedErrors.length)} of ${formatCount(errorCount)}.` : "") +
    (recordings.some((r) => r.units.length > r.signal.length) ? " They show the first 8 channels." : "");
  const metrics = !score ? { detections: formatCount(detections) } : {
    "average risk per label": formatFixed(score.avr), F1: formatFixed(score.f1), labels: formatCount(score.labels),
    misses: formatCount(score.misses), "false alarms": formatCount(score.false_alarms),
    ...(model.intervals ? {} : { multiples: formatCount(score.multiples) }),
    precision: formatPercent(score.precision), recall: formatPercent(score.recall),
    ...(model.intervals ? { "F1 by time": formatFixed(score.time_f1) } : {}),
  };
  for (const [name, value] of Object.entries(metrics)) {
    const metricElement = appendElement($("figures"), "div");
    appendElement(metricElement, "b", "", value);
    metricElement.append(name);
  }
  document.querySelector(".labelled").hidden = !score;
  for (const key of document.querySelectorAll(model.intervals ? ".point-key" : ".interval-key")) key.remove();
  $("gallery-title").textContent = score ? "Worst errors" : "Lowest-scoring detections";
  $("gallery-note").textContent = !rankedErrors.length ? "There are none." : !score
    ? "The detections with the lowest scores. Click one to show it in the viewer."
    : "The detector's most confident errors, so some may be label errors. Click one to show it in the viewer.";
}

/** Appends a table to `parent` and returns its data rows. A cell is a string or an element. */
function drawTable(parent, headers, rows) {
  const table = appendElement(parent, "table");
  const appendRow = (tag, cells) => {
    const rowElement = appendElement(table, "tr");
    for (const cell of cells) appendElement(rowElement, tag, "", cell);
    return rowElement;
  };
  appendRow("th", headers);
  return rows.map((cells) => appendRow("td", cells));
}

function drawRisk() {
  const { costs } = score;
  const riskTerms = [
    ["misses", formatCount(score.misses), costs.miss, costs.miss * score.misses],
    ["false alarms", formatCount(score.false_alarms), costs.false_alarm, costs.false_alarm * score.false_alarms],
    ...(model.intervals ? [] : [["multiples", formatCount(score.multiples), costs.multiple, costs.multiple * score.multiples]]),
    ["displacement", `${formatCount(score.hits)} hits`, costs.displacement?.join(", ") || 0, score.displacement_cost],
  ];
  const container = appendElement($("charts"), "div");
  appendElement(container, "h3", "", "Risk by type of error");
  const max = sumBy(riskTerms, (term) => term[3]);
  drawTable(container, ["type", "count", "cost", "risk per label", "fraction"], riskTerms.map(([name, n, cost, sum]) =>
    [name, n, String(cost), formatFixed(score.labels ? sum / score.labels : null),
     Object.assign(document.createElement("meter"), { max, value: sum })]));
}

function drawTables() {
  const headers = ["labels", "misses", "false alarms", "multiples", "F1", "risk"];
  const formatCounts = (c) => !c ? headers.map(() => "–")
    : [...[c.labels, c.misses, c.false_alarms, c.multiples].map(formatCount), formatFixed(c.f1), formatFixed(c.avr)];
  const recordingScores = [...(score?.recordings ?? [])];
  drawTable($("tables"), ["recording", "length", "detections", ...(score ? headers : [])],
    recordings.map((r) => [r.name, formatTime(r, r.samples, 0), formatCount(r.found.count),
                           ...(score ? formatCounts(r.labelled && recordingScores.shift()) : [])]))
    .forEach((row, i) => {
      row.className = "link";
      row.onclick = () => {
        viewer.showFullRecording(recordings[i]);
        $("viewer").scrollIntoView();
      };
    });
  if (score?.classes)
    drawTable($("tables"), ["class", ...headers],
              Object.entries(score.classes).map(([name, counts]) => [name, ...formatCounts(counts)]));
}

function drawChart(parent, title, labels, rows, options = {}) {
  const container = appendElement(parent, "div");
  appendElement(container, "h3", "", title);
  const labelsDiv = appendElement(container, "div", "legend");
  return new Dygraph(appendElement(container, "div", "chart"), rows, {
    labels, labelsDiv, xlabel: labels[0], legend: "always", strokeWidth: 2,
    colors: [getColour("extra"), getColour("miss")], gridLineColor: "#eceff2", axisLineColor: getColour("rule"),
    axes: { x: { valueFormatter: formatSignificant, axisLabelFormatter: formatSignificant },
            y: { valueFormatter: formatSignificant, axisLabelFormatter: formatSignificant } },
    ...options,
  });
}

function drawSweep() {
  const thresholdMarkerOptions = {
    underlayCallback: (canvas, area, plot) => {
      for (const threshold of model.levels) shadeRange(canvas, area, plot, "faint", 1, threshold, threshold);
    },
  };
  const selectColumns = (...indices) => report.sweep.map((row) => [0, ...indices].map((i) => row[i]));
  const xLabel = "threshold (the model's is marked)";
  if (!score?.labels)
    return drawChart($("charts"), "Detections against the threshold", [xLabel, "detections"],
                     selectColumns(1), thresholdMarkerOptions);
  const best = report.sweep.reduce((a, b) => (b[2] < a[2] ? b : a));
  drawChart($("charts"), `Risk against the threshold: minimum ${formatFixed(best[2])} at ${formatSignificant(best[0])}`,
            [xLabel, "risk"], selectColumns(2), { ...thresholdMarkerOptions, logscale: best[2] > 0 });
  drawChart($("charts"), "Precision and recall against the threshold", [xLabel, "precision", "recall"],
            selectColumns(3, 4), thresholdMarkerOptions);
}

function drawDisplacements() {
  const { unit, width, rows } = report.displacements;
  const edge = rows.at(-1)[0] + width;
  drawChart($("charts"), model.intervals ? "Displacement of the hits' starts and ends" : "Displacement of the hits",
            [`${unit} after the label`, "hits"], rows, {
    dateWindow: [-edge, edge], includeZero: true,
    plotter: ({ drawingContext: canvas, dygraph: plot, points, color }) => {
      const barWidth = 0.85 * (plot.toDomXCoord(width) - plot.toDomXCoord(0));
      canvas.fillStyle = color;
      for (const { canvasx, canvasy } of points)
        canvas.fillRect(canvasx - barWidth / 2, canvasy, barWidth, plot.toDomYCoord(0) - canvasy);
    },
  });
}

/** Draws each node one column to the right of its rightmost input node. */
function drawGraph({ nodes, rate }) {
  const [width, height, columnPitch, rowPitch] = [124, 64, 148, 78];
  const appendSvgElement = (parent, tag, attributes, text = "") => {
    const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return element;
  };
  const svg = appendSvgElement($("graph"), "svg", {});
  const positions = new Map();
  const rowCounts = [];
  for (const node of nodes) {
    const inputPositions = node.in.map((name) => positions.get(name));
    const column = Math.max(-1, ...inputPositions.map((position) => position.column)) + 1;
    const row = Math.max(rowCounts[column] ?? 0, inputPositions.length === 1 ? inputPositions[0].row : 0);
    rowCounts[column] = row + 1;
    const [x, y] = [1 + column * columnPitch, 1 + row * rowPitch];
    positions.set(node.name, { column, row, x, y });
    for (const position of inputPositions) {
      const [end, middle] = [y + height / 2, position.y + height / 2];
      appendSvgElement(svg, "path",
        { d: `M${position.x + width} ${middle} H${x - 24} C${x - 8} ${middle} ${x - 16} ${end} ${x} ${end}` });
    }
    const container = appendSvgElement(svg, "g", { transform: `translate(${x} ${y})` });
    appendSvgElement(container, "title", {}, node.name);
    appendSvgElement(container, "rect", { width, height, rx: 5 });
    appendSvgElement(container, "text", { x: width / 2, y: 18, class: "use" }, node.use);
    [node.rate ? `${node.width} × ${formatSignificant(node.rate)} Hz` : `${node.kind} × ${node.width}`,
     `delay ${rate ? `${formatSignificant((1000 * node.delay_samples) / rate)} ms`
                   : formatSignificant(node.delay_samples)}`]
      .forEach((text, i) => appendSvgElement(container, "text", { x: width / 2, y: 37 + 16 * i }, text));
  }
  const size = [rowCounts.length * columnPitch, Math.max(...rowCounts) * rowPitch];
  svg.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  svg.style.cssText = `max-width: ${size[0]}px; min-width: ${0.7 * size[0]}px`;
}

function drawModel() {
  const { graph, description, curve } = model;
  $("delay").textContent = `The maximum detection delay is ${formatDuration(graph.delay_samples, graph.rate)}, ` +
    `and inference takes about ${formatCount(Math.round(graph.multiply_adds))} multiply-adds per sample.`;
  drawGraph(graph);
  $("description").textContent = description ?? "";
  for (const [name, title] of [["loss", "Training loss"], ["validation_risk", "Risk on held-out labels"]]) {
    const rows = (curve?.step ?? []).map((step, i) => [Number(step), parseFloat(curve[name]?.[i])])
      .filter((row) => row.every(Number.isFinite));
    if (rows.length > 1)
      drawChart($("curves"), title, ["training step", name.replace("_", " ")], rows,
                { logscale: rows.every((row) => row[1] > 0), drawPoints: rows.length < 20, pointSize: 3 });
  }
}

drawHeading();
drawTables();
if (score) drawRisk();
if (score?.hits) drawDisplacements();
if (report.sweep.length) drawSweep();
$("charts").parentElement.hidden = !$("charts").children.length;
drawModel();
drawGallery();
viewer.initialiseControls();
