// The time-series plots: the viewer and the gallery's thumbnails.
// Dygraphs writes its labels as HTML, so it is never given a name that comes from a file.

const $ = (id) => document.getElementById(id);
const rootStyle = getComputedStyle(document.documentElement);
const getColour = (name) => rootStyle.getPropertyValue(`--${name}`).trim();
const formatCount = (n) => n.toLocaleString("en");
const formatSignificant = (x) => String(Number(x.toPrecision(4)));

/** Appends an element to `parent`. String children become text nodes, never HTML. */
function appendElement(parent, tag, className = "", ...children) {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** Formats the time of `sample` as h:mm:ss.s, or its index if the recording has no rate. */
function formatTime(recording, sample, decimals = 3) {
  if (!recording.rate) return formatCount(Math.round(sample));
  const seconds = Number((sample / recording.rate).toFixed(decimals));
  const padTwoDigits = (text) => (Number(text) < 10 ? "0" : "") + text;
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}:${padTwoDigits(minutes)}` : minutes}:${padTwoDigits((seconds % 60).toFixed(decimals))}`;
}

/** Returns a Dygraphs ticker that puts ticks at round times on an axis in samples. */
const createTimeTicker = (recording) => (first, last, pixels) => {
  const rate = recording.rate ?? 1;
  const minInterval = Math.max((last - first) / Math.max(pixels / 110, 1), 1) / rate;
  const decimalIntervals = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(minInterval)));
  const clockIntervals = recording.rate && minInterval > 10 ? [15, 30, 60, 120, 300, 600, 900, 1800, 3600] : [];
  const hourIntervals = recording.rate && minInterval > 3600 ? [3600 * Math.ceil(minInterval / 3600)] : [];
  const tickInterval = [...clockIntervals, ...hourIntervals, ...decimalIntervals].find((step) => step >= minInterval);
  const decimals = Math.max(Math.ceil(-Math.log10(tickInterval) - 1e-9), 0);
  const ticks = [];
  for (let i = Math.max(Math.ceil(first / rate / tickInterval), 0); i * tickInterval * rate <= last; ++i)
    ticks.push({ v: i * tickInterval * rate, label: formatTime(recording, i * tickInterval * rate, decimals) });
  return ticks;
};

function shadeRange(canvas, area, plot, name, alpha, first, last) {
  const [left, right] = [plot.toDomXCoord(first), plot.toDomXCoord(last)];
  const width = Math.max(right - left, 2);
  canvas.fillStyle = getColour(name);
  canvas.globalAlpha = width > 2 ? alpha : 0.7;
  canvas.fillRect((left + right - width) / 2, area.y, width, area.h);
  canvas.globalAlpha = 1;
}

/** Shades the errors and the ignored ranges. */
function drawErrors(canvas, area, plot, recording) {
  const [first, last] = plot.xAxisRange();
  const { ignored, errors, tolerance } = recording;
  for (let i = 0; i < ignored.length; i += 2)
    shadeRange(canvas, area, plot, "ignored", 0.3, ignored[i] - 0.5, ignored[i + 1] - 0.5);
  for (const { sample, length, colourName } of selectEventsInRange(errors, first - tolerance, last + tolerance)) {
    const [begin, end] = length ? [sample, sample + length] : [sample - tolerance, sample + tolerance + 1];
    shadeRange(canvas, area, plot, colourName, 0.25, begin - 0.5, end - 0.5);
  }
}

/** Marks labels at the top and detections at the bottom, unless there is more than 1 per 3 pixels. */
function drawEvents(canvas, area, plot, recording) {
  const [first, last] = plot.xAxisRange();
  canvas.font = "10px sans-serif";
  canvas.textBaseline = "middle";
  for (const [allEvents, name, edge, inward] of [[recording.labels, "label", area.y, 1],
                                                 [recording.detections, "found", area.y + area.h, -1]]) {
    const events = selectEventsInRange(allEvents, first, last);
    if (events.length > area.w / 3) continue;
    canvas.fillStyle = getColour(name);
    for (const event of events) {
      const x = plot.toDomXCoord(event.sample);
      if (event.length) {
        // A bar is one pixel short, so that abutting intervals stay distinct.
        const [left, right] = [Math.max(x, area.x), plot.toDomXCoord(event.sample + event.length)];
        canvas.fillRect(left, edge, Math.max(right - left - 1, 1), 4 * inward);
        if (canvas.measureText(event.name).width < right - left) canvas.fillText(event.name, left, edge + 10 * inward);
        continue;
      }
      canvas.fill(new Path2D(`M${x - 4} ${edge} h8 l-4 ${8 * inward} z`));
      if (events.length < area.w / 24) canvas.fillText(event.name, x + 6, edge + 5 * inward);
    }
  }
}

/** Draws the threshold, and a dot per event score: a score may be the sum of the output over a zone. */
function drawScores(canvas, area, plot, threshold, events) {
  canvas.fillStyle = getColour("faint");
  const y = Math.round(plot.toDomYCoord(threshold));
  for (let x = area.x; x < area.x + area.w; x += 8) canvas.fillRect(x, y, 4, 1);
  for (const { sample, score, kind } of events) {
    canvas.fillStyle = getColour(kind === "miss" ? "miss" : "found");
    canvas.beginPath();
    canvas.arc(...plot.toDomCoords(sample, score), 2.5, 0, 2 * Math.PI);
    canvas.fill();
  }
}

/** One channel of a recording's signal or scores. */
class TracePlot {
  constructor(element, recording, trace, options) {
    const thresholds = report.model.levels;
    const channel = recording.scores.indexOf(trace);
    const traceColour = getColour(channel < 0 ? "trace" : "score");
    Object.assign(this, { element, recording, trace, channel, scoredEvents: [] });
    this.threshold = channel < 0 ? null : thresholds[channel % thresholds.length];
    this.plot = new Dygraph(element, [[0, [0, 0, 0], [0, 0, 0]]], {
      labels: ["sample", "line", "band"], colors: [traceColour, traceColour], customBars: true, fillAlpha: 0.25,
      series: { band: { strokeWidth: 0, highlightCircleSize: 0 } },
      legend: "never", gridLineColor: "#eceff2", axisLineColor: getColour("rule"),
      yRangePad: channel < 0 ? 12 : 4,
      underlayCallback: (canvas, area, plot) => {
        drawErrors(canvas, area, plot, recording);
        if (channel < 0) drawEvents(canvas, area, plot, recording);
        else drawScores(canvas, area, plot, this.threshold, this.scoredEvents);
      },
      ...options,
    });
  }

  /** Plots samples `first` to `last`. Returns whether part of the range has only the envelope. */
  showRange(first, last) {
    const rows = computeViewRows(this.trace, first, last, this.element.clientWidth);
    // A score plot's y range includes 0 and the threshold; a signal plot's spans only its values.
    let [low, high] = this.threshold === null ? [Infinity, -Infinity] : [0, 1.5 * this.threshold];
    const { detections, errors } = this.recording;
    this.scoredEvents = [...selectEventsInRange(detections, first, last), ...selectEventsInRange(errors, first, last)]
      .filter(({ label }) => label === this.channel);
    if (this.scoredEvents.length > this.element.clientWidth / 3) this.scoredEvents = [];
    for (const { score } of this.scoredEvents) high = Math.max(high, score);
    for (const [, line, band] of rows)
      for (const y of [line[0], band[0], band[2]])
        if (!Number.isNaN(y)) [low, high] = [Math.min(low, y), Math.max(high, y)];
    if (!(low < high)) [low, high] = low === high ? [low - 1, low + 1] : [0, 1];
    const missing = [NaN, NaN, NaN];
    this.plot.updateOptions({
      file: [[0, missing, missing], ...rows, [this.recording.samples * 2, missing, missing]],
      dateWindow: [first, last], valueRange: [low, high],
    });
    return rows.some((row) => !Number.isNaN(row[2][0]));
  }
}

const thumbnailOptions = {
  axes: { x: { drawAxis: false, drawGrid: false }, y: { drawAxis: false, drawGrid: false } },
  interactionModel: {}, highlightCircleSize: 0, rightGap: 0,
};

const viewer = {
  recording: null, plots: [], overview: null, view: [0, 1], currentError: null, isDrawing: false,

  openRecording(recording) {
    if (recording === this.recording) return;
    for (const { plot } of [...this.plots, ...(this.overview ? [this.overview] : [])]) plot.destroy();
    this.recording = recording;
    this.isDrawing = true;
    $("recording").selectedIndex = report.recordings.indexOf(recording);
    const traces = [...recording.signal, ...recording.scores];
    $("traces").replaceChildren();
    $("traces").className = traces.length > 3 ? "crowded" : "";
    const createAxes = (hasTimeAxis) => ({
      x: { ticker: createTimeTicker(recording), drawAxis: hasTimeAxis, axisLabelWidth: 90 },
      y: { axisLabelWidth: 56, axisLabelFormatter: (y) => String(Number(y.toPrecision(6))), pixelsPerLabel: 20 },
    });
    this.plots = traces.map((trace, i) => {
      const isScore = i >= recording.signal.length;
      const unit = isScore ? "" : recording.units[i];
      const name = !isScore ? `channel ${trace.name}${unit ? ` (${unit})` : ""}`
        : `detector's output${recording.scores.length > 1 ? ` for ${trace.name}` : ""}; each event's score is a dot, and the threshold is dashed`;
      const readout = appendElement(appendElement($("traces"), "div", "caption", name), "span", "right");
      return new TracePlot(appendElement($("traces"), "div", isScore ? "score" : "signal"), recording, trace, {
        axes: createAxes(i === traces.length - 1),
        drawCallback: (plot) => this.isDrawing || this.synchronisePlots(plot),
        highlightCallback: (event, x, [{ yval }]) => {
          readout.textContent = `sample ${Math.round(x)}` + (Number.isNaN(yval) ? "" : `: ${formatSignificant(yval)}`);
        },
        unhighlightCallback: () => readout.replaceChildren(),
      });
    });
    this.overview = new TracePlot($("map"), recording, traces[0], {
      ...thumbnailOptions, rightGap: 5, yRangePad: 2, colors: [getColour("ignored"), getColour("ignored")],
      axes: { x: createAxes(true).x, y: { axisLabelWidth: 56, ticker: () => [] } },
      underlayCallback: (canvas, area, plot) => {
        drawErrors(canvas, { ...area, h: 8 }, plot, recording);
        shadeRange(canvas, area, plot, "ink", 0.15, ...this.view);
      },
    });
    this.overview.showRange(0, Math.max(recording.samples, 1));
  },

  /** Applies the x range of `plot`, which the user panned or zoomed, to all plots. */
  synchronisePlots(plot) {
    const [first, last] = plot.xAxisRange();
    if (first !== this.view[0] || last !== this.view[1]) this.show((first + last) / 2, last - first);
  },

  show(centre, span) {
    const sampleCount = Math.max(this.recording.samples, 1);
    span = Math.min(Math.max(span, 8), sampleCount);
    const first = Math.min(Math.max(centre - span / 2, 0), sampleCount - span);
    this.view = [first, first + span];
    this.isDrawing = true;
    $("outline").hidden = !this.plots.map((plot) => plot.showRange(...this.view)).includes(true);
    this.overview.plot.updateOptions({}, true);
    this.isDrawing = false;
  },

  /** Pans by `fraction` of the view width, and multiplies the width by `factor`. */
  panAndZoom(fraction, factor) {
    const [first, last] = this.view;
    this.show((first + last) / 2 + fraction * (last - first), factor * (last - first));
  },

  showFullRecording(recording) {
    this.openRecording(recording);
    this.show(0, Infinity);
    this.currentError = null;
    $("status").replaceChildren();
  },

  getOrderedErrors: () => ($("order").value === "time" ? errorsByTime : rankedErrors),

  showError(error) {
    this.currentError = error;
    this.openRecording(error.recording);
    this.show(error.sample + error.length / 2, Math.max(2 * error.recording.context, 2 * error.length));
    $("status").replaceChildren(
      `${formatCount(this.getOrderedErrors().indexOf(error) + 1)} of ${formatCount(rankedErrors.length)}: `);
    appendElement($("status"), "b", error.colourName, error.title);
    $("status").append(` at ${error.recording.rate ? `${formatTime(error.recording, error.sample)}, ` : ""}` +
                       `sample ${error.sample}, score ${error.score}`);
  },

  stepToError(offset) {
    const orderedErrors = this.getOrderedErrors();
    if (!orderedErrors.length) return;
    const index = this.currentError ? orderedErrors.indexOf(this.currentError) + offset
      : Math.max(orderedErrors.findIndex(({ recording }) => recording === this.recording), 0);
    this.showError(orderedErrors.at(index % orderedErrors.length));
  },

  initialiseControls() {
    for (const { name } of report.recordings) appendElement($("recording"), "option", "", name);
    $("recording").onchange = ({ target }) => {
      this.showFullRecording(report.recordings[target.selectedIndex]);
      target.blur();
    };
    $("order").onchange = ({ target }) => {
      this.stepToError(0);
      target.blur();
    };
    $("next").onclick = () => this.stepToError(1);
    $("previous").onclick = () => this.stepToError(-1);
    $("next").disabled = $("previous").disabled = $("order").disabled = !rankedErrors.length;
    $("map").onclick = (event) => {
      const span = this.view[1] - this.view[0];
      this.show(this.overview.plot.toDataXCoord(this.overview.plot.eventToDomCoords(event)[0]),
                span < this.recording.samples ? span : 8 * this.recording.context);
    };
    const keyHandlers = {
      n: () => this.stepToError(1), p: () => this.stepToError(-1), 0: () => this.show(0, Infinity),
      ArrowLeft: () => this.panAndZoom(-0.25, 1), ArrowRight: () => this.panAndZoom(0.25, 1),
      "+": () => this.panAndZoom(0, 0.5), "=": () => this.panAndZoom(0, 0.5), "-": () => this.panAndZoom(0, 2),
    };
    document.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT") return;
      if (!keyHandlers[event.key]) return;
      event.preventDefault();
      keyHandlers[event.key]();
    };
    if (rankedErrors.length) this.showError(rankedErrors[0]);
    else this.showFullRecording(report.recordings[0]);
  },
};

/** Draws up to 12 top-ranked errors, skipping any within the context of one already drawn. */
function drawGallery() {
  const drawnErrors = [];
  for (const error of rankedErrors) {
    const { recording, sample, length } = error;
    const margin = Math.max(recording.context, length / 2);
    if (drawnErrors.length === 12) break;
    if (drawnErrors.some((s) => s.recording === recording && Math.abs(s.sample - sample) < recording.context))
      continue;
    drawnErrors.push(error);
    const card = appendElement($("gallery"), "div", "card");
    const caption = appendElement(card, "p");
    appendElement(caption, "b", error.colourName, error.title);
    caption.append(` at ${formatTime(recording, sample, 1)}, score ${error.score}, in ${recording.name}`);
    card.title = caption.textContent;
    card.tabIndex = 0;
    card.onclick = () => {
      viewer.showError(error);
      $("viewer").scrollIntoView();
    };
    card.onkeydown = ({ key }) => key === "Enter" && card.click();
    for (const [trace, kind] of [[recording.signal[0], "signal"], [recording.scores[error.label], "score"]])
      if (trace)
        new TracePlot(appendElement(card, "div", kind), recording, trace, thumbnailOptions)
          .showRange(sample - margin, sample + length + margin);
  }
}
