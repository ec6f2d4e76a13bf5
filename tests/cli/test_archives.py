"""Directories, manifests, resuming, failures and shards. The oracle is a single-file run."""

import json
import os
import shutil
import signal
import time

import numpy as np
import pytest
import wfdb

NAMES = ["a/0", "a/1", "a/deep/2", "b/0", "b/3", "x4", "x5"]


@pytest.fixture
def archive(avrflow, pulses, tmp_path):
    """A directory with model.yaml and, in data/, labelled segments of one long recording."""
    shutil.copy(pulses / "model.yaml", tmp_path)
    samples = np.load(pulses / "test.npy")
    labels = np.genfromtxt(pulses / "test.events.csv", delimiter=",", names=True)["sample"]
    for i, name in enumerate(NAMES):
        path, first, length = tmp_path / "data" / name, 2500 * i, 2400 - 200 * i
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, samples[first : first + length])
        segment_labels = labels[(labels >= first) & (labels < first + length)] - first
        np.savetxt(f"{path}.events.csv", segment_labels, "%d", header="sample", comments="")
    for file_name in ("README.txt", "index.csv", "SOURCE.md", "._x4.npy"):
        (tmp_path / "data" / file_name).write_text("no recording\n")
    return tmp_path


def read_results(directory, suffix=".found.csv"):
    paths = directory.rglob("*" + suffix)
    return {
        str(path.relative_to(directory)).removesuffix(suffix): path.read_text() for path in paths
    }


def get_result_inodes(directory):
    return {
        name: (directory / f"{name}.found.csv").stat().st_ino for name in read_results(directory)
    }


def list_rewritten_results(avrflow, archive, *extra_arguments, model="model.yaml"):
    """Run detect, and return the names of the recordings whose results it writes."""
    before = get_result_inodes(archive / "out")
    avrflow("detect", model, "data", "-o", "out", *extra_arguments)
    return sorted(
        name
        for name, inode in get_result_inodes(archive / "out").items()
        if inode != before.get(name)
    )


def test_detect_on_directory_matches_single_file_runs(avrflow, archive):
    single_file_results = {
        name: avrflow("detect", "model.yaml", f"data/{name}.npy") for name in NAMES
    }
    assert all(text.count("\n") > 5 for text in single_file_results.values())
    avrflow("detect", "model.yaml", "data", "-o", "out")
    assert read_results(archive / "out") == single_file_results
    rows = [
        f"{row},{name}\n" for name in NAMES for row in single_file_results[name].splitlines()[1:]
    ]
    for threads in (1, 2):
        combined_output = avrflow("detect", "model.yaml", "data", "--threads", threads)
        assert combined_output == "sample,time_s,score,record\n" + "".join(rows)


def test_results_in_input_directory_are_not_listed_as_recordings(avrflow, archive):
    labels = read_results(archive / "data", ".events.csv")
    for _ in range(2):
        avrflow("detect", "model.yaml", "data", "-o", "data")
    assert sorted(read_results(archive / "data")) == NAMES
    assert read_results(archive / "data", ".events.csv") == labels


def test_output_never_overwrites_recording_of_another_shard(avrflow, archive):
    (archive / "data/z.csv").write_text("1\n2\n")
    arguments = ("detect", "model.yaml", "data", "--shard", "0/8", "-o", "data/z.csv")
    assert "overwrite" in avrflow.expect_error(*arguments, status=2)


def test_files_with_same_stem_get_distinct_result_names(avrflow, archive):
    avrflow("convert", "data/b/0.npy", "-o", "data/b/0.f32")
    avrflow("detect", "model.yaml", "data/a/0.npy", "data/b/0.npy", "data/b/0.f32", "-o", "out/")
    assert sorted(read_results(archive / "out")) == ["0.f32", "0.npy", "a/0"]


def test_listing_handles_include_pattern_link_cycle_and_duplicates(avrflow, archive):
    (archive / "data/a/loop").symlink_to("..")
    rows = avrflow.read_rows("detect", "model.yaml", "data", "data/x4.npy", "--include", "x*.npy")
    assert rows == avrflow.read_rows("detect", "model.yaml", "data/x4.npy", "data/x5.npy")
    assert "no recording" in avrflow.expect_error(
        "detect", "model.yaml", "data", "--include", "*.wav"
    )


def test_resume_processes_only_missing_or_changed_results(avrflow, archive):
    assert list_rewritten_results(avrflow, archive) == NAMES
    expected = read_results(archive / "out")
    assert list_rewritten_results(avrflow, archive, "--threads", 1) == []

    (archive / "out/x4.found.csv").unlink()
    (archive / "out/x5.found.csv").write_text("sample,time_s,score\n")
    os.utime(archive / "data/a/0.npy")
    result = avrflow.run_command("detect", "model.yaml", "data", "-o", "out")
    assert "5 of 7 results were up to date" in result.stderr
    assert read_results(archive / "out") == expected

    path = archive / "data/a/1.npy"
    before = path.stat()
    np.save(path, np.roll(np.load(path), 7))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list_rewritten_results(avrflow, archive) == ["a/1"]
    assert (
        read_results(archive / "out")["a/1"]
        == avrflow("detect", "model.yaml", path)
        != expected["a/1"]
    )


def test_resume_invalidates_results_when_model_or_options_change(avrflow, archive):
    list_rewritten_results(avrflow, archive)
    shutil.copy(archive / "model.yaml", archive / "copy.yaml")
    assert list_rewritten_results(avrflow, archive, model="copy.yaml") == []
    assert list_rewritten_results(avrflow, archive, "--set", "level=0.9") == NAMES
    assert list_rewritten_results(avrflow, archive) == NAMES
    assert list_rewritten_results(avrflow, archive, "--rate", 100) == NAMES
    text = (archive / "model.yaml").read_text()
    (archive / "model.yaml").write_text(text.replace("output: logistic", "output: tanh"))
    assert list_rewritten_results(avrflow, archive, "--rate", 100) == NAMES


def test_resume_detects_changed_wfdb_data_file(avrflow, archive):
    samples = np.load(archive / "data/x4.npy").reshape(-1, 1)
    wfdb.wrsamp("w", 100, ["mV"], ["x"], samples, fmt=["16"], write_dir=str(archive / "data"))
    assert "w" in list_rewritten_results(avrflow, archive)
    data_file = archive / "data/w.dat"
    data_file.write_bytes(np.roll(np.frombuffer(data_file.read_bytes(), "<i2"), 5).tobytes())
    assert list_rewritten_results(avrflow, archive) == ["w"]


def test_wfdb_segments_are_not_listed_as_recordings(avrflow, archive):
    samples = np.load(archive / "data/x4.npy").reshape(-1, 1)
    (archive / "long").mkdir()
    for name in ("p1", "p2"):
        wfdb.wrsamp(name, 100, ["mV"], ["x"], samples, fmt=["16"], write_dir=str(archive / "long"))
    n = len(samples)
    (archive / "long/all.hea").write_text(f"all/2 1 100 {2 * n}\np1 {n}\np2 {n}\n")
    assert {row["record"] for row in avrflow.read_rows("detect", "model.yaml", "long")} == {"all"}


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.heavy
def test_interrupted_run_leaves_only_complete_results(avrflow, archive, pulses, signal_number):
    (archive / "many").mkdir()
    np.save(archive / "long.npy", np.tile(np.load(pulses / "test.npy").ravel(), 10))
    for i in range(100):
        os.link(archive / "long.npy", archive / f"many/{i}.npy")
    process = avrflow.start_process("detect", "model.yaml", "many", "-o", "out")
    while process.poll() is None and len(list(archive.glob("out/*.csv"))) < 3:
        time.sleep(0.001)
    process.send_signal(signal_number)
    process.communicate()
    assert process.returncode == (130 if signal_number == signal.SIGINT else -signal_number)
    expected = avrflow("detect", "model.yaml", "long.npy")
    assert set(read_results(archive / "out").values()) == {expected}
    assert len(read_results(archive / "out")) < 100
    assert "up to date" in avrflow.run_command("detect", "model.yaml", "many", "-o", "out").stderr
    assert read_results(archive / "out") == {str(i): expected for i in range(100)}


def test_archive_run_continues_after_unreadable_files(avrflow, archive):
    list_rewritten_results(avrflow, archive)
    valid_results = {
        name: text for name, text in read_results(archive / "out").items() if name != "a/1"
    }
    path = archive / "data/a/1.npy"
    path.write_bytes(path.read_bytes()[:3000])
    (archive / "data/gone.npy").symlink_to("nowhere")

    lines = avrflow.expect_error("detect", "model.yaml", "data", "-o", "out").splitlines()
    assert "2 of 8 recordings failed" in lines[-3]
    assert [line.split(":")[0] for line in lines[-2:]] == ["data/a/1.npy", "data/gone.npy"]
    assert read_results(archive / "out") == valid_results
    assert (archive / "out/a/1.found.csv.stale").exists()

    rows = avrflow("detect", "model.yaml", "data", status=1)
    assert {row.split(",")[-1] for row in rows.splitlines()[1:]} == set(valid_results)
    assert "all.csv.partial" in avrflow.expect_error(
        "detect", "model.yaml", "data", "-o", "all.csv"
    )
    assert (archive / "all.csv.partial").read_text() == rows
    assert not (archive / "all.csv").exists()

    score = avrflow.read_json("score", "model.yaml", "data", status=1)
    assert [entry["record"] for entry in score["recordings"]] == sorted(valid_results)
    assert [entry["record"] for entry in score["failures"]] == ["a/1", "gone"]


def test_invalid_option_does_not_delete_results(avrflow, archive):
    list_rewritten_results(avrflow, archive)
    avrflow.expect_error("detect", "model.yaml", "data", "-o", "out", "--channels", 7)
    assert read_results(archive / "out") == {}
    assert "7 of 7" in avrflow.run_command("detect", "model.yaml", "data", "-o", "out").stderr
    assert sorted(read_results(archive / "out")) == NAMES


def test_merge_rejects_interrupted_shard(avrflow, archive):
    os.mkfifo(archive / "slow.csv")
    (archive / "slow.events.csv").write_text("sample\n1\n")
    process = avrflow.start_process(
        "score", "model.yaml", "data", "slow.csv", "--json", "--threads", 1
    )
    with open(archive / "slow.csv", "w") as pipe:
        pipe.write("1\n2\n3\n")
        pipe.flush()
        process.terminate()
        (archive / "cut.json").write_bytes(process.communicate()[0])
    assert "interrupted" in avrflow.expect_error("score", "--merge", "cut.json")


def test_manifest_supplies_paths_labels_and_rates(avrflow, archive):
    (archive / "data/list").write_bytes(b"\xef\xbb\xbf# two\r\nx5.npy\r\n\r\nb/3.npy\r\nx5.npy\r\n")
    expected = avrflow("detect", "model.yaml", "data/x5.npy", "data/b/3.npy")
    assert avrflow("detect", "model.yaml", "--manifest", "data/list") == expected

    (archive / "data/x4.events.csv").rename(archive / "data/my, own.csv")
    (archive / "data/table").write_text(
        'Age;Path;labels;rate\n7;x4.npy;"my, own.csv";200\n8;x5.npy;;'
    )
    score = avrflow.read_json(
        "score", "model.yaml", "--manifest", "data/table", "--tolerance", "20ms", "--rate", 100
    )
    first = ("data/x4.npy", "--labels", "data/my, own.csv", "--tolerance", 4)
    second = ("data/x5.npy", "--tolerance", 2)
    single_file_results = [
        avrflow.read_json("score", "model.yaml", *arguments)["recordings"][0]
        for arguments in (first, second)
    ]
    assert score["recordings"] == single_file_results
    assert score["tolerance_samples"] is None

    (archive / "data/table").write_text("path,rate\nx4.npy,fast\n")
    assert "data/table:2:2" in avrflow.expect_error(
        "score", "model.yaml", "--manifest", "data/table"
    )


@pytest.mark.parametrize("indices", [range(3), range(1, 4), range(9)])
def test_merged_shards_equal_unsharded_score(avrflow, archive, indices):
    arguments = ("score", "model.yaml", "data", "--cost", "miss=1.7,displacement=0.13,0.71")
    for i in indices:
        avrflow(*arguments, "--shard", f"{i}/{len(indices)}", "-o", f"{i}.json")
        avrflow("detect", "model.yaml", "data", "--shard", f"{i}/{len(indices)}", "-o", "out")
    files = [f"{i}.json" for i in reversed(indices)]
    assert avrflow("score", "--merge", *files, "--json") == avrflow(*arguments, "--json")
    assert avrflow("score", "--merge", *files) == avrflow(*arguments)
    assert sorted(read_results(archive / "out")) == NAMES
    single_file_results = [
        avrflow.read_json("score", "model.yaml", f"data/{name}.npy") for name in NAMES
    ]
    assert (
        avrflow.read_json(*arguments)["hits"]
        == sum(entry["hits"] for entry in single_file_results)
        > 100
    )


def test_merge_rejects_missing_duplicate_and_inconsistent_shards(avrflow, archive):
    def score_shard(name, *extra_arguments):
        avrflow("score", "model.yaml", "data", "-o", name, *extra_arguments)

    score_shard("0.json", "--shard", "0/2")
    assert "1/2" in avrflow.expect_error("score", "--merge", "0.json")
    assert "already counted" in avrflow.expect_error("score", "--merge", "0.json", "0.json")
    for change in (("--tolerance", 5), ("--set", "level=0.9"), ("--cost", "miss=2")):
        score_shard("1.json", "--shard", "1/2", *change)
        assert "cannot merge" in avrflow.expect_error("score", "--merge", "0.json", "1.json")
    score_shard("1.json", "--shard", "1/2", "--only", "event")
    assert "other recordings or options" in avrflow.expect_error(
        "score", "--merge", "0.json", "1.json"
    )
    for text in ("", "{}", "[" * 100 + "]" * 100, json.dumps({"hits": "many"})):
        (archive / "1.json").write_text(text)
        assert "1.json" in avrflow.expect_error("score", "--merge", "1.json")
    for invalid_shard in ("3/2", "1", "-1/2", "0/0", "a/b"):
        avrflow.expect_error("score", "model.yaml", "data", f"--shard={invalid_shard}", status=2)


def test_score_results_are_reused_until_labels_change(avrflow, archive):
    arguments = ("score", "model.yaml", "data", "--json")
    expected = avrflow(*arguments)
    assert (
        avrflow(*arguments, "-o", "out/")
        == avrflow("score", "--merge", "out", "--json")
        == expected
    )
    (archive / "data/x4.events.csv").write_text("sample\n5\n")
    second_run = avrflow.run_command(*arguments, "-o", "out/")
    assert "6 of 7" in second_run.stderr
    assert second_run.stdout.decode() == avrflow(*arguments) != expected
    assert (
        "up to date" not in avrflow.run_command(*arguments, "-o", "out/", "--tolerance", 3).stderr
    )
