"""The HTML report, rendered in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from bursts import generate_bursts, save_bursts

HTML_INJECTION = "<img src=x onerror=alert(1)><!--&amp;'\""
SCRIPT_INJECTION = "</script><script>alert(1)</script>"
MONITOR_SCRIPT = """<script>
const problems = [];
onerror = (message) => problems.push(message);
alert = () => problems.push("a name ran as a script");
document.onsecuritypolicyviolation = (event) => problems.push("it loads " + event.blockedURI);
const press = (key) => document.dispatchEvent(new KeyboardEvent("keydown", {key}));
const text = (selector) => [...document.querySelectorAll(selector)].map((e) => e.textContent);
const drawn = (plot) => plot.plot.file_.map(([x, [y]]) => [x, y]).filter(([, y]) => !isNaN(y));
</script>"""
PEAKS = """
inputs: {signal: {channels: 1}}
params: {level: 500}
nodes: {peaks: {use: threshold, in: signal, level: $level, spacing: 3}}
outputs: [peaks]
"""


@pytest.fixture
def run_in_browser(tmp_path):
    """A function that opens the page `name`, runs `script` in it, and returns the result."""
    chromium = shutil.which("chromium") or pytest.skip("no chromium")

    def run_in_browser(name, script):
        page = (tmp_path / name).read_text().replace("<head>", "<head>" + MONITOR_SCRIPT, 1)
        (tmp_path / "probed.html").write_text(
            f"{page}<script>let answer; onload = () => document.documentElement.textContent ="
            f" JSON.stringify([problems, answer]);</script>"
            f"<script>answer = (() => {{{script}}})();</script>"
        )
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={tmp_path / 'profile'}",
            "--window-size=1280,900",
            "--dump-dom",
        ]
        url = (tmp_path / "probed.html").as_uri()
        result = subprocess.run([chromium, *options, url], capture_output=True, timeout=300)
        dumped = re.search(r"<html[^>]*>(.*)</html>", result.stdout.decode(), re.S)
        assert dumped, result.stderr.decode()
        problems, script_result = json.loads(html.unescape(dumped[1]))
        assert problems == []
        return script_result

    return run_in_browser


def read_report_data(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text())[1])


def save_labels(path, samples):
    np.savetxt(path, np.sort(samples), fmt="%d", header="sample", comments="")


def test_report_metrics_match_score(avrflow, pulses, tmp_path):
    arguments = [pulses / "model.yaml", pulses / "test.npy", pulses / "train.npy"]
    arguments += ["--tolerance", 2, "--cost", "miss=3,displacement=0.5"]
    avrflow("report", *arguments, "-o", "page.html")
    report_data = read_report_data(tmp_path / "page.html")
    score = avrflow.read_json("score", *arguments)
    for key in ("hits", "misses", "false_alarms", "multiples", "avr"):
        assert report_data["score"][key] == score[key]
        assert report_data["score"]["recordings"][1][key] == score["recordings"][1][key]
    bars = dict(report_data["displacements"]["rows"])
    assert sum(bars.values()) == score["hits"]
    assert (
        sum(displacement * count for displacement, count in bars.items()) == score["total_lateness"]
    )
    for level, _, risk, precision, recall in report_data["sweep"][1::12]:
        level_score = avrflow.read_json("score", *arguments, "--set", f"level={level}")
        assert [risk, precision, recall] == [
            level_score["avr"],
            level_score["precision"],
            level_score["recall"],
        ]
    assert avrflow("report", *arguments, "--block", 777, "--threads", 1, "-o", "-") == (
        (tmp_path / "page.html").read_text()
    )


def test_report_escapes_html_in_names(avrflow, pulses, tmp_path, run_in_browser):
    samples = np.load(pulses / "test.npy").ravel()
    np.savetxt(tmp_path / f"{HTML_INJECTION}.csv", samples, header=SCRIPT_INJECTION, comments="")
    labels = avrflow.read_event_samples("convert", pulses / "test.npy", "--events")
    rows = [f"{sample},{SCRIPT_INJECTION if sample % 2 else 'N'}\n" for sample in labels]
    (tmp_path / f"{HTML_INJECTION}.events.csv").write_text("sample,label\n" + "".join(rows))
    shutil.copy(pulses / "model.yaml", tmp_path / f"{HTML_INJECTION}.yaml")
    avrflow("report", f"{HTML_INJECTION}.yaml", f"{HTML_INJECTION}.csv", "-o", "page.html")
    rendered = run_in_browser(
        "page.html",
        """return {images: document.images.length, title: text("h1")[0], cards: text(".card p"),
                   captions: text(".caption"), cell: text("#tables td")[0], charts: text("h3"),
                   nodes: text("#graph .use")};""",
    )
    assert rendered["images"] == 0
    assert rendered["title"] == f"{HTML_INJECTION}.yaml on {HTML_INJECTION}"
    assert rendered["cell"] == HTML_INJECTION
    assert SCRIPT_INJECTION in rendered["captions"][0]
    assert rendered["cards"] and all(card.endswith(HTML_INJECTION) for card in rendered["cards"])
    assert {"Displacement of the hits", "Training loss"} <= set(rendered["charts"])
    assert rendered["nodes"][-2:] == ["network", "threshold"]


@pytest.mark.heavy
def test_day_long_report_is_small_and_keeps_worst_errors_at_full_resolution(
    avrflow, tmp_path, run_in_browser
):
    random = np.random.default_rng(1)
    signal = random.integers(-100, 100, 24 * 3600 * 360, dtype=np.int16)
    beats = np.arange(150, len(signal), 300)
    signal[beats] = 1000
    weak = beats[50:90000:20]
    signal[weak] = 400
    absent, unlabelled = beats[-10], beats[-1000]
    signal[absent - 54 : absent + 55] = 0
    signal[unlabelled] = 2000
    signal.tofile(tmp_path / "day.raw")
    save_labels(tmp_path / "day.events.csv", beats[beats != unlabelled])
    (tmp_path / "peaks.yaml").write_text(PEAKS)
    options = ["--format", "s16le", "--rate", 360, "--tolerance", "150ms", "--keep-constant"]
    scale = float(avrflow("convert", "-", *options[:2], stdin=b"\0\x40").split()[-1]) / 0x4000
    options += ["--set", f"level={500 * scale}"]
    avrflow("report", "peaks.yaml", "day.raw", *options, "-o", "page.html")
    assert (tmp_path / "page.html").stat().st_size < 10_000_000

    first, second, later, back, full_view = run_in_browser(
        "page.html",
        """const look = () => ({status: text("#status")[0], view: viewer.view,
                                rows: drawn(viewer.plots[0]), outline: !$("outline").hidden});
           const seen = [look()];
           press("n"); seen.push(look());
           $("order").value = "time"; press("n"); seen.push(look());
           press("p"); press("+"); seen.push(look());
           press("0"); seen.push(look());
           return seen;""",
    )
    for state, kind, sample in [(first, "miss", absent), (second, "false alarm", unlabelled)]:
        assert kind in state["status"] and f"sample {sample}," in state["status"]
        positions, values = np.array(state["rows"]).T
        assert (
            positions[0] < sample - 360
            and positions[-1] > sample + 360
            and set(np.diff(positions)) == {1}
        )
        assert np.abs(values / scale - signal[positions.astype(int)]).max() < 0.5
        assert not state["outline"]
    assert f"sample {absent}," in later["status"] and f"sample {unlabelled}," in back["status"]
    assert np.ptp(back["view"]) == np.ptp(second["view"]) / 2
    assert full_view["view"] == [0, len(signal)]


@pytest.mark.heavy
def test_report_size_is_bounded_for_dense_events_and_errors(avrflow, tmp_path):
    random = np.random.default_rng(2)
    np.save(tmp_path / "x.npy", random.normal(0, 700, 5_000_000).astype(np.float32))
    save_labels(tmp_path / "x.events.csv", np.arange(0, 5_000_000, 11))
    (tmp_path / "peaks.yaml").write_text(PEAKS)
    avrflow("report", "peaks.yaml", "x.npy", "--tolerance", 1, "-o", "page.html")
    assert read_report_data(tmp_path / "page.html")["score"]["errors"] > 500_000
    assert (tmp_path / "page.html").stat().st_size < 10_000_000


def test_report_supports_missing_labels_and_gaps(avrflow, pulses, tmp_path, run_in_browser):
    samples = np.load(pulses / "test.npy")
    samples[5000:6000] = np.nan
    np.save(tmp_path / "x.npy", samples)
    np.save(tmp_path / "short.npy", samples[:1])
    avrflow("report", pulses / "model.yaml", "x.npy", "short.npy", "-o", "page.html")
    detections = avrflow.read_rows("detect", pulses / "model.yaml", "x.npy", "short.npy")
    metrics, status, titles, rows = run_in_browser(
        "page.html",
        """const seen = [text("#figures b"), text("#status")[0], text("h2")];
           document.querySelectorAll("tr.link")[1].click();
           document.querySelectorAll("tr.link")[0].click();
           viewer.show(5000, 200);
           return [...seen, drawn(viewer.plots[0])];""",
    )
    assert metrics == [f"{len(detections):,}"]
    assert f"sample {min(detections, key=lambda row: float(row['score']))['sample']}," in status
    assert "Lowest-scoring detections" in titles
    assert [sample for sample, _ in rows] == list(range(4900, 5000))


def test_mouse_zoom_and_pan_update_every_plot(avrflow, pulses, run_in_browser):
    avrflow("report", pulses / "model.yaml", pulses / "test.npy", "-o", "page.html")
    start, zoomed, panned, full_view = run_in_browser(
        "page.html",
        """const {plot} = viewer.plots[0];
           const send = (type, sample, shiftKey) => {
             const {left, top} = plot.graphDiv.getBoundingClientRect();
             const at = {clientX: left + plot.toDomXCoord(sample), clientY: top + 50};
             plot.mouseEventElement_.dispatchEvent(
               new MouseEvent(type, {...at, shiftKey, bubbles: true, buttons: 1}));
           };
           const drag = (from, to, shift) => {
             send("mousedown", from, shift);
             for (const type of ["mousemove", "mouseup"]) send(type, to, shift);
           };
           const views = () => viewer.plots.map((each) => each.plot.xAxisRange());
           viewer.show(5000, 1000);
           const seen = [views()];
           drag(4800, 5000, false); seen.push(views());
           drag(4950, 4850, true); seen.push(views());
           send("dblclick", 5000); seen.push(views());
           return seen;""",
    )
    assert start == [[4500, 5500]] * 2
    assert np.allclose(zoomed, [[4800, 5000]] * 2, atol=2)
    assert np.allclose(panned, [[4900, 5100]] * 2, atol=2)
    assert full_view == [[0, 20000]] * 2


def test_failed_report_creates_no_file(avrflow, pulses, tmp_path):
    model = pulses / "model.yaml"
    assert "twice" in avrflow.expect_error(
        "report", model, "-", "-o", "p.html", stdin="1\n2\n", status=2
    )
    assert "absent.npy" in avrflow.expect_error("report", model, "absent.npy", "-o", "p.html")
    assert list(tmp_path.iterdir()) == []


def test_report_shows_intervals_and_their_errors(avrflow, bursts, tmp_path, run_in_browser):
    x, labels = generate_bursts(2)
    omitted = labels.pop(7)
    name = save_bursts(tmp_path, "x", x, labels)
    arguments = (bursts / "model.yaml", name, "--rate", 100)
    avrflow("report", *arguments, "-o", "r.html")
    ranges, errors, figures = run_in_browser(
        "r.html",
        """return [recordings[0].labels.map((e) => [e.sample, e.sample + e.length, e.name]),
                     rankedErrors.map((e) => [e.sample, e.sample + e.length]),
                     text("#figures div")]""",
    )
    assert ranges == list(map(list, labels))
    assert np.abs(np.subtract(errors, omitted[:2])).max(axis=1).min() < 6
    assert f"{avrflow.read_json('score', *arguments)['time_f1']:.4f}F1 by time" in figures
