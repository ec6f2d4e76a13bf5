"""Archive listing, shard assignment, and the selection of results for a merge."""

import os

import numpy as np
import pytest
import soundfile

SCORE = ("score", "pulse", "--tolerance", 2)


def add_recording(avrflow, name, seed=1):
    (avrflow.directory / name).parent.mkdir(exist_ok=True)
    avrflow("generate", "pulses", "--length", 500, "--seed", seed, "-o", name)


def list_records(avrflow, *arguments):
    return [
        recording_score["record"]
        for recording_score in avrflow.read_json(*SCORE, *arguments)["recordings"]
    ]


def test_adding_file_keeps_other_shard_assignments(avrflow):
    for i in range(10, 22):
        add_recording(avrflow, f"all/day{i}.npy")
    before = [list_records(avrflow, "all", "--shard", f"{i}/3") for i in range(3)]
    assert sorted(sum(before, [])) == [f"day{i}" for i in range(10, 22)] and all(before)
    add_recording(avrflow, "all/day09.npy")
    for i, records in enumerate(before):
        assert set(list_records(avrflow, "all", "--shard", f"{i}/3")) - {"day09"} == set(records)


def test_directory_listing_includes_readable_formats_and_warns_on_others(avrflow):
    samples = np.random.default_rng(1).uniform(-0.5, 0.5, 4000)
    extensions = ["wav", "flac", "aiff", "ogg", "w64", "caf"]
    for name in ("a.repaired.csv", "b.abf"):
        avrflow.write_file(f"all/{name}", "sample\n")
    for extension in extensions:
        soundfile.write(avrflow.directory / f"all/{extension}.{extension}", samples, 8000)
    assert (
        "1 .abf file is skipped"
        in avrflow.run_command("detect", "pulse", "all", "-o", "out/").stderr
    )
    assert {path.name for path in avrflow.directory.glob("out/*.csv")} == {
        f"{name}.found.csv" for name in extensions
    }


def test_listing_deduplicates_symbolic_link_and_warns_on_hard_link(avrflow):
    add_recording(avrflow, "all/b.npy")
    os.symlink("b.npy", avrflow.directory / "all/a_latest.npy")
    assert list_records(avrflow, "all") == ["b"]
    os.link(avrflow.directory / "all/b.npy", avrflow.directory / "all/c.npy")
    assert "hard link" in avrflow.run_command("detect", "pulse", "all").stderr


def test_merge_excludes_result_of_removed_recording(avrflow):
    for name in "ab":
        add_recording(avrflow, f"all/{name}.npy")
    avrflow(*SCORE, "all", "-o", "out/")
    for suffix in (".npy", ".events.csv"):
        (avrflow.directory / f"all/b{suffix}").rename(avrflow.directory / f"all/c{suffix}")
    expected = avrflow(*SCORE, "all", "-o", "out/")
    merged = avrflow.run_command("score", "--merge", "out")
    assert merged.stdout.decode() == expected and "b.score.json" in merged.stderr


@pytest.mark.parametrize(
    ("text", "records", "warning"),
    [
        ("path,labels\na.npy,a.events.csv\na.npy,#2.events.csv\n", ["a", "a_2"], ""),
        ("path,rate\na.npy,1\n#2.npy,1\n,\n", ["#2", "a"], ""),
        ("path,rate\na.npy,1\n#b.npy,1\n", ["a"], ":3: this row starts with #"),
        ("path,label\na.npy,#2.events.csv\n", ["a"], 'did you mean "labels"?'),
        ("a.npy\n./a.npy\n# a comment\n", ["a"], "counts once"),
    ],
)
def test_manifest_warns_on_skipped_rows_and_columns(avrflow, text, records, warning):
    add_recording(avrflow, "a.npy")
    add_recording(avrflow, "#2.npy", seed=2)
    avrflow.write_file("list.csv", text)
    assert list_records(avrflow, "--manifest", "list.csv") == records
    stderr = avrflow.run_command(*SCORE, "--manifest", "list.csv").stderr
    assert warning in stderr and bool(stderr) == bool(warning)
