"""The nodes that measure, filter, count and fuse events, against NumPy and pandas."""

import io

import numpy as np
import pandas as pd
import pytest
from bursts import create_mask, list_runs

RATE, LENGTH, GAP = 100, 6000, slice(2000, 2400)


class Pipeline:
    """Two channels with a gap, and events of the classes P and S."""

    def __init__(self, avrflow):
        self.avrflow = avrflow
        random = np.random.default_rng(1)
        self.x = (random.normal(size=(LENGTH, 2)) * [1, 30] + [0, 500]).astype(np.float32)
        self.x[GAP] = self.x[700:703, 0] = np.nan
        pd.DataFrame(self.x, columns=["a", "b"]).to_csv(
            avrflow.directory / "x.csv", index=False, na_rep="nan"
        )
        samples = np.unique([0, 701, GAP.start - 2, LENGTH - 1, *random.integers(LENGTH, size=150)])
        samples = samples[(samples < GAP.start) | (samples >= GAP.stop)]
        labels = random.choice(["P", "S"], len(samples))
        scores = random.integers(1, 11, len(samples)) / 10
        self.events = pd.DataFrame({"sample": samples, "label": labels, "score": scores})
        self.save_events(self.events)

    def save_events(self, table, name="x.events.csv"):
        table.to_csv(self.avrflow.directory / name, index=False)

    def run(self, nodes, *options, output="it", inputs=("truth",)):
        """Return the output, after checking that it is the same in small blocks."""
        declarations = "".join(f", {name}: {{kind: events}}" for name in inputs)
        graph = f"inputs: {{signal: {{}}{declarations}}}\nnodes: {{{nodes}}}\noutputs: [{output}]\n"
        command = ("run", self.avrflow.write_file("g.yaml", graph), "x.csv", "--rate", RATE)
        text = self.avrflow(*command, *options)
        assert self.avrflow(*command, *options, "--block", 7) == text
        return pd.read_csv(io.StringIO(text))

    def extract_window(self, begin, end):
        return pd.DataFrame(self.x.astype(float), columns=["a", "b"]).reindex(range(begin, end))


@pytest.fixture
def pipeline(avrflow):
    return Pipeline(avrflow)


@pytest.fixture
def intervals(pipeline):
    rows = [(3, 4), (10, 900), (50, 60), (1000, 1050), (1990, 2500), (2100, 2200), (5000, LENGTH)]
    table = pd.DataFrame(rows, columns=["sample", "end"])
    pipeline.save_events(table)
    return table


STATISTICS = {
    "min": lambda window: window.min(),
    "max": lambda window: window.max(),
    "peak": lambda window: window.abs().max(),
    "peak_to_peak": lambda window: window.max() - window.min(),
    "mean": lambda window: window.mean(),
    "rms": lambda window: (window**2).mean() ** 0.5,
    "std": lambda window: window.std(ddof=0),
    "area": lambda window: window.sum(min_count=1) / RATE,
    "count": lambda window: window.count(),
}
MEASURE = f"it: {{use: measure_events, statistics: [value, {', '.join(STATISTICS)}], "


def check_statistics(pipeline, rows, windows):
    for channel, values in zip("ab", pipeline.x.T, strict=True):
        np.testing.assert_allclose(rows[f"{channel}.value"], values[rows["sample"]], rtol=1e-6)
        for name, compute in STATISTICS.items():
            expected = [compute(window[channel]) for window in windows]
            np.testing.assert_allclose(rows[f"{channel}.{name}"], expected, rtol=2e-6, atol=1e-6)


def test_measure_events_around_points(pipeline):
    rows = pipeline.run(MEASURE + "in: [truth, signal], before: 50ms, after: 3s}")
    assert rows[["sample", "label", "score"]].equals(pipeline.events)
    check_statistics(
        pipeline, rows, [pipeline.extract_window(s - 5, s + 301) for s in rows["sample"]]
    )


@pytest.mark.parametrize("margin", [0, 9])
def test_measure_events_inside_intervals(pipeline, intervals, margin):
    nodes = MEASURE + f"in: [truth, signal], before: {margin}, after: {margin}}}"
    rows = pipeline.run(nodes, "--intervals")
    ranges = rows[["sample", "end"]]
    assert ranges.equals(intervals.sort_values("end", ignore_index=True))
    windows = [pipeline.extract_window(a - margin, b + margin) for a, b in ranges.to_numpy()]
    check_statistics(pipeline, rows, windows)


def test_measure_events_takes_the_nearest_frame_of_a_slower_signal(pipeline):
    slow = "slow: {use: decimate, in: signal, factor: 5}, "
    frames = pipeline.avrflow.read_rows(
        "run",
        pipeline.avrflow.write_file(
            "slow.yaml", f"{{inputs: {{signal: {{}}}}, nodes: {{{slow}}}, outputs: [slow]}}"
        ),
        "x.csv",
    )
    values = np.array([float(row["a"]) for row in frames] + [np.nan])
    rows = pipeline.run(slow + "it: {use: measure_events, in: [truth, slow], statistics: value}")
    np.testing.assert_allclose(rows["a.value"], values[(rows["sample"] + 2) // 5], rtol=1e-6)


@pytest.mark.parametrize("has_baseline", [False, True])
def test_epochs_and_their_average(pipeline, has_baseline):
    nodes = (
        f"it: {{use: epochs, in: [truth, signal], before: 3, after: 4, baseline: {has_baseline}}}"
    )
    windows = [pipeline.extract_window(s - 3, s + 5) for s in pipeline.events["sample"]]
    epochs = np.array([(w - w[:4].mean() if has_baseline else w).T for w in windows])
    rows = pipeline.run(nodes)
    assert list(rows)[3:6] == ["label", "a[-3]", "a[-2]"]
    np.testing.assert_allclose(rows.iloc[:, 4:].to_numpy().reshape(-1, 2, 8), epochs, atol=1e-4)
    pipeline.avrflow("run", "g.yaml", "x.csv", "-o", "epochs.npy")
    array = np.load(pipeline.avrflow.directory / "epochs.npy")
    np.testing.assert_allclose(array[:, 4:].reshape(-1, 2, 8), epochs, atol=1e-4)
    is_complete = ~np.isnan(epochs).any((1, 2))
    assert not is_complete.all()
    averages = pipeline.run(nodes, output="it.average")
    for label in "PS":
        average, used = (
            averages.query("label == @label"),
            epochs[is_complete & (rows["label"] == label)],
        )
        assert list(average["offset"]) == list(range(-3, 5)) and set(average["count"]) == {
            len(used)
        }
        np.testing.assert_allclose(average[["a", "b"]].T, used.mean(0), atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "query"),
    [
        ("classes: [P]", "label == 'P'"),
        ("field: score, above: 0.8", "score > 0.8"),
        ("field: score, above: 0.3, below: 0.7, classes: S", "0.3 < score < 0.7 and label == 'S'"),
        ("field: time_s, above: 40, below: 10", "sample < 1000 or sample > 4000"),
    ],
)
@pytest.mark.parametrize("source", ["truth", "records"])
def test_filter_events(pipeline, source, settings, query):
    records = "records: {use: measure_events, in: [truth, signal]}, "
    rows = pipeline.run(records + f"it: {{use: filter_events, in: {source}, {settings}}}")
    expected = pipeline.events.query(query).reset_index(drop=True)
    assert len(expected) and rows[list(expected)].equals(expected)


def test_latched_filter_keeps_all_from_the_first_match(pipeline):
    nodes = (
        "it: {use: filter_events, in: truth, field: sample, above: 900, below: 1500, latch: true}"
    )
    assert list(pipeline.run(nodes)["sample"]) == list(
        pipeline.events.query("sample > 900")["sample"]
    )


def test_filter_intervals_by_duration(pipeline, intervals):
    nodes = "it: {use: filter_events, in: truth, field: duration_s, above: 0.1, below: 5.1}"
    rows = pipeline.run(nodes, "--intervals")
    assert rows[["sample", "end"]].to_numpy().tolist() == [[1000, 1050], [2100, 2200]]


def list_timeouts(is_active, after):
    samples = np.unique([0, *np.flatnonzero(is_active), LENGTH])
    return list(samples[:-1][np.diff(samples) > after] + after)


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("after", [1, 37, 300])
def test_event_timeout(pipeline, after, restarts):
    events = pipeline.events.query("label == 'S' and 400 < sample < 5500")
    pipeline.save_events(events)
    is_active = np.isin(np.arange(LENGTH), events["sample"])
    is_active[GAP] = restarts
    nodes = f"it: {{use: event_timeout, in: truth, after: {after}, restart_at_gaps: {restarts}}}"
    assert list(pipeline.run(nodes)["sample"]) == list_timeouts(is_active, after)


def test_event_timeout_counts_from_the_end_of_an_interval(pipeline, intervals):
    rows = pipeline.run("it: {use: event_timeout, in: truth, after: 1s}", "--intervals")
    assert list(rows["sample"]) == list_timeouts(create_mask(intervals.to_numpy(), LENGTH), RATE)


def test_event_timeout_spans_a_very_long_gap(avrflow):
    times = np.r_[0:100, 5_000_000:5_000_100] / RATE
    avrflow.write_file("x.csv", "time,x\n" + "".join(f"{t:.2f},{int(t == 0.5)}\n" for t in times))
    graph = """{inputs: {x: {keep_constant: true}}, outputs: [late],
      nodes: {peaks: {use: threshold, in: x},
              late: {use: event_timeout, in: peaks, after: 40000s}}}"""
    assert avrflow.read_event_samples("run", avrflow.write_file("g.yaml", graph), "x.csv") == [
        4_000_050
    ]


@pytest.mark.parametrize("milliseconds", [1000, 7000, 125])
def test_count_events(pipeline, milliseconds):
    rows = pipeline.run(f"it: {{use: count_events, in: truth, every: {milliseconds}ms}}")
    samples = pd.DataFrame({"sample": range(LENGTH), "is_present": ~np.isnan(pipeline.x[:, 1])})
    samples = samples.merge(pipeline.events, how="left")
    bins = samples.set_index(pd.to_timedelta(samples["sample"] * 10, "ms")).resample(
        f"{milliseconds}ms"
    )
    assert list(rows["sample"]) == list(bins["sample"].min())
    assert list(rows["end"]) == list(bins["sample"].max() + 1)
    assert list(rows["count"]) == list(bins["label"].count())
    assert list(rows["P.count"]) == list(bins["label"].apply(lambda labels: sum(labels == "P")))
    expected = 60 * RATE * bins["label"].count() / bins["is_present"].sum()
    np.testing.assert_allclose(rows["per_minute"], expected)


def test_interval_between_classes_flows_into_other_nodes(pipeline):
    pipeline.save_events(
        events := pipeline.events.assign(
            label=lambda table: (
                table["label"]
                .mask(table["sample"].between(1990, 2000), "P")
                .mask(table["sample"].between(2400, 2700), "S")
            )
        )
    )
    pairs = events.assign(start=events["sample"].shift())[
        (events["label"] == "S") & (events["label"].shift() == "P")
    ]
    spans_gap = (pairs["start"] < GAP.start) & (pairs["sample"] >= GAP.stop)
    seconds = ((pairs["sample"] - pairs["start"]) / RATE).mask(spans_gap)
    nodes = "pairs: {use: interval, in: truth, from: P, to: S}, "
    rows = pipeline.run(nodes, output="pairs")
    assert spans_gap.sum() == 1 and list(rows["sample"]) == list(pairs["sample"])
    np.testing.assert_allclose(rows["interval_s"], seconds)
    nodes += "long: {use: filter_events, in: pairs, field: interval_s, above: 0.2}, "
    rows = pipeline.run(nodes + "it: {use: measure_events, in: [long, signal], statistics: value}")
    np.testing.assert_allclose(rows["interval_s"], seconds[seconds > 0.2])
    np.testing.assert_allclose(rows["b.value"], pipeline.x[rows["sample"], 1], rtol=1e-6)
    assert pipeline.run(nodes + "it: {use: count_events, in: long, every: 9s}")[
        "count"
    ].sum() == len(rows)


def run_merge(pipeline, tables, settings, *options):
    for name, table in zip("abc", tables, strict=True):
        pipeline.save_events(table, f"{name}.csv")
    options += tuple(f"--input={name}={name}.csv" for name in "abc")
    return pipeline.run(f"it: {{use: merge, in: [a, b, c], {settings}}}", *options, inputs="abc")


@pytest.mark.parametrize("min_inputs", [1, 2, 3])
def test_merge_requires_coincident_points_of_one_class(pipeline, min_inputs):
    random = np.random.default_rng(2)
    events = pd.DataFrame(
        {
            "sample": random.choice(LENGTH, 1500, replace=False),
            "score": random.permutation(1500) + 1,
        }
    )
    events = events.assign(
        label=random.choice(["P", "S"], 1500), source=random.integers(3, size=1500)
    )
    expected = []
    for label, pending in events.sort_values("sample").groupby("label"):
        while len(pending):
            group = pending[pending["sample"] <= pending["sample"].iloc[0] + 12]
            is_coincidence = group["source"].nunique() >= min_inputs
            expected += [[group["sample"][group["score"].idxmax()], label]] * is_coincidence
            pending = pending[len(group) if is_coincidence else 1 :]
    tables = [table.drop(columns="source") for _, table in events.groupby("source")]
    rows = run_merge(pipeline, tables, f"within: 12, min_inputs: {min_inputs}")
    assert expected and rows[["sample", "label"]].to_numpy().tolist() == sorted(expected)


@pytest.mark.parametrize("min_inputs", [1, 2, 3])
def test_merge_requires_overlapping_intervals(pipeline, min_inputs):
    starts = np.random.default_rng(3).integers(LENGTH - 100, size=(3, 60))
    tables = [pd.DataFrame({"sample": row, "end": row + 20 + row % 70}) for row in starts]
    rows = run_merge(pipeline, tables, f"within: 0, min_inputs: {min_inputs}", "--intervals")
    counts = sum(create_mask(table.to_numpy(), LENGTH).astype(int) for table in tables)
    assert list(zip(rows["sample"], rows["end"], strict=True)) == list_runs(counts >= min_inputs)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("filter_events, in: peaks", 'expected "classes", or "field"'),
        ("filter_events, in: peaks, classes: [c]", 'no class "c"'),
        ("filter_events, in: rates, field: per_minutes, above: 1", 'did you mean "per_minute"'),
        ("interval, in: peaks, from: a", "given together"),
        ("merge, in: [peaks], within: 1, min_inputs: 2", "exceeds the input count of 1"),
        ("count_events, in: peaks, every: 0.1ms", "at least 1 sample"),
        ("count_events, in: waves.average, every: 1s", 'records with the field "sample"'),
        ("epochs, in: [peaks, x], before: 0, after: 100000", "exceeds the limit"),
        ("write, in: peaks, path: events.wav", "cannot hold events"),
        ("write, in: peaks, path: absent/events.csv", "directory does not exist"),
    ],
)
def test_check_and_run_refuse_the_same_node(pipeline, node, message):
    graph = f"""inputs: {{x: {{channels: 2, select: [a, b]}}}}
nodes:
  peaks: {{use: threshold, in: x}}
  rates: {{use: interval, in: peaks}}
  waves: {{use: epochs, in: [peaks, x], before: 1, after: 1}}
  it: {{use: {node}}}
outputs: [peaks]"""
    pipeline.avrflow.write_file("g.yaml", graph)
    for command in (["check", "g.yaml"], ["run", "g.yaml", "x.csv"]):
        assert message in pipeline.avrflow.expect_error(*command, "--rate", RATE)


def test_class_that_the_labels_lack_is_a_warning(pipeline):
    assert pipeline.run("it: {use: filter_events, in: truth, classes: Q}").empty
    assert 'no class "Q"' in pipeline.avrflow.run_command("run", "g.yaml", "x.csv").stderr
    assert not pipeline.avrflow.run_command("check", "g.yaml").stderr
