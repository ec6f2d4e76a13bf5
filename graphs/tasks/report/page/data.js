// Decodes the JSON data that report.cpp and trace.cpp embed in the page.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const TILE_LENGTH = 256;
const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const MAX_CODE = 4094;

/** Returns a function from index to value: NaN if missing, undefined if the page omits the tile. */
function decodeTiles(texts) {
  const tiles = new Map();
  for (const text of texts) {
    const [tileIndex, low, high, digits] = text.split(" ");
    const scale = (high - low) / MAX_CODE;
    const values = new Float64Array(digits.length / 2);
    for (let i = 0; i < values.length; ++i) {
      const code = 64 * DIGITS.indexOf(digits[2 * i]) + DIGITS.indexOf(digits[2 * i + 1]);
      values[i] = code > MAX_CODE ? NaN : Number(low) + code * scale;
    }
    tiles.set(Number(tileIndex), values);
  }
  return (i) => tiles.get(Math.floor(i / TILE_LENGTH))?.[i % TILE_LENGTH];
}

/** Parses space-separated numbers into rows of `columnCount`. */
function parseRows(text, columnCount) {
  const numbers = text.split(" ").slice(0, -1).map(Number);
  return Array.from({ length: numbers.length / columnCount }, (_, i) =>
    numbers.slice(i * columnCount, (i + 1) * columnCount));
}

function parseEvents({ events, classes }) {
  let sample = 0;
  return parseRows(events, 4).map(([sampleDelta, label, score, length]) =>
    ({ sample: (sample += sampleDelta), label, score, length, name: classes.length > 1 ? classes[label] : "" }));
}

/** Returns the events with first <= sample <= last, or the intervals that overlap that range. */
function selectEventsInRange(events, first, last) {
  if (report.model.intervals) return events.filter(({ sample, length }) => sample <= last && sample + length > first);
  const findLowerBound = (sample) => {
    let [low, high] = [0, events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (events[middle].sample < sample) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return events.slice(findLowerBound(first), findLowerBound(last + 1));
}

for (const recording of report.recordings) {
  // The outputs for the starts and ends of intervals are not shown.
  recording.scores = recording.scores.slice(0, recording.found.classes.length);
  recording.labelled = recording.tolerance !== null;
  recording.labels = parseEvents(recording.truth);
  recording.detections = parseEvents(recording.found);
  recording.errors = [];
  for (const trace of [...recording.signal, ...recording.scores])
    for (const key of ["lows", "highs", "detail"]) trace[key] = decodeTiles(trace[key]);
}

/** The errors by descending severity and, without labels, the detections by ascending score. */
const rankedErrors = parseRows(report.suspects, 6).map(([recordingIndex, sample, type, label, score, length]) => {
  const recording = report.recordings[recordingIndex];
  const classes = recording.found.classes;
  const kind = recording.labelled ? ["hit", "miss", "false alarm", "multiple"][type] : "detection";
  return { recording, recordingIndex, sample, kind, label, score, length,
           colourName: kind === "miss" ? "miss" : "extra",
           title: kind + (classes.length > 1 ? ` of ${classes[label]}` : "") };
});
const errorsByTime = [...rankedErrors].sort((a, b) => a.recordingIndex - b.recordingIndex || a.sample - b.sample);
for (const error of errorsByTime)
  if (error.recording.labelled) error.recording.errors.push(error);

/** Returns [sample, line, band] rows for about `columnCount` pixel columns. The line has each sample,
 * or each column's minimum and maximum. The band is the envelope, where the page has no samples. */
function computeViewRows(trace, first, last, columnCount) {
  const begin = Math.max(Math.floor(first / trace.step), 0);
  const end = Math.min(Math.ceil(last / trace.step) + 1, trace.frames);
  const framesPerColumn = Math.max(Math.floor((end - begin) / columnCount), 1);
  const findMinMax = (getLow, getHigh, from, to) => {
    let [low, high] = [Infinity, -Infinity];
    for (let i = from; i < to; ++i) {
      if (getLow(i) === undefined) return null;
      if (getLow(i) < low) low = getLow(i);
      if (getHigh(i) > high) high = getHigh(i);
    }
    return low <= high ? [low, high] : [NaN, NaN];
  };
  const missing = [NaN, NaN, NaN];
  const rows = [];
  for (let frame = begin; frame < end; frame += framesPerColumn) {
    const to = Math.min(frame + framesPerColumn, end);
    const detailRange = framesPerColumn < trace.bin ? findMinMax(trace.detail, trace.detail, frame, to) : null;
    const [low, high] = detailRange ??
      findMinMax(trace.lows, trace.highs, Math.floor(frame / trace.bin), Math.ceil(to / trace.bin));
    const x = frame * trace.step;
    if (!detailRange && framesPerColumn < trace.bin) rows.push([x, missing, [low, low, high]]);
    else for (const y of framesPerColumn > 1 ? [low, high] : [low]) rows.push([x, [y, y, y], missing]);
  }
  return rows;
}
