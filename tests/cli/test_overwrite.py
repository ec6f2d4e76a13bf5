"""Which existing files a command replaces, and which output names it accepts."""

import shutil
import tempfile
from pathlib import Path

import pytest
import yaml

QUICK = "--tolerance 2 --effort 0.01"
COMMANDS = {
    "detect pulse x.npy": "csv",
    "detect pulse x.npy --rate 100": "atr",
    "convert x.npy": "npy",
    "convert x.npy --rate 100": "hea",
    "convert x.npy --events": "csv",
    "repair pulse x.npy": "csv",
    "run heart_rate x.npy --rate 100": "csv",
    "score pulse x.npy": "json",
    "info x.npy": "txt",
    "report pulse x.npy": "html",
    "export pulse": "onnx",
    f"train x.npy {QUICK}": "yaml",
    "tune step_operator x.npy --tolerance 2": "yaml",
    "generate steps --length 100": "csv",
}


def generate_recording(avrflow, seed):
    avrflow("generate", "pulses", "--length", 2000, "--seed", seed, "-o", "x.npy")


@pytest.mark.parametrize(("command", "extension"), COMMANDS.items())
def test_command_overwrites_only_its_own_output(avrflow, command, extension):
    generate_recording(avrflow, 1)
    output = avrflow.directory / f"out.{extension}"
    output.write_text("time,ecg\n0,1\n")
    arguments = (*command.split(), "-o", output.name)
    assert "--force" in avrflow.expect_error(*arguments)
    assert output.read_text() == "time,ecg\n0,1\n"
    avrflow(*arguments, "--force")
    assert output.read_bytes() != b"time,ecg\n0,1\n"
    generate_recording(avrflow, 2)
    avrflow(*arguments)


@pytest.mark.parametrize("labels", ["x.events.csv", "copy.csv", "converted.csv"])
def test_detections_do_not_overwrite_labels_with_same_columns(avrflow, labels):
    generate_recording(avrflow, 1)
    avrflow.write_file("copy.csv", (avrflow.directory / "x.events.csv").read_text())
    avrflow("convert", "x.npy", "--events", "-o", "converted.csv")
    assert "--force" in avrflow.expect_error("detect", "pulse", "x.npy", "-o", labels)


def test_edited_detections_are_protected_and_copies_are_overwritten(avrflow):
    generate_recording(avrflow, 1)
    avrflow("detect", "pulse", "x.npy", "-o", "found.csv")
    shutil.copyfile(avrflow.directory / "found.csv", avrflow.directory / "copy.csv")
    with (avrflow.directory / "found.csv").open("a") as file:
        file.write("1999,,0.5\n")
    assert "--force" in avrflow.expect_error("detect", "pulse", "x.npy", "-o", "found.csv")
    avrflow("detect", "pulse", "x.npy", "-o", "copy.csv", "--set", "level=0.9")


def test_generate_preserves_labels_of_another_recording(avrflow):
    generate_recording(avrflow, 1)
    before = {path: path.read_bytes() for path in avrflow.directory.iterdir()}
    assert "x.events.csv" in avrflow.expect_error(
        "generate", "steps", "--length", 900, "-o", "x.csv"
    )
    assert {path: path.read_bytes() for path in avrflow.directory.iterdir()} == before


def test_force_allows_overwriting_labels_but_not_recording(avrflow):
    generate_recording(avrflow, 1)
    repair = ("repair", "pulse", "x.npy", "-o", "x.events.csv")
    assert "--force" in avrflow.expect_error(*repair, status=2)
    avrflow(*repair, "--force")
    assert "input" in avrflow.expect_error("convert", "x.npy", "-o", "x.npy", "--force", status=2)


@pytest.mark.parametrize("command", COMMANDS)
def test_unknown_extension_is_error(avrflow, command):
    generate_recording(avrflow, 1)
    assert "extension" in avrflow.expect_error(*command.split(), "-o", "out.xml", status=2)
    assert not (avrflow.directory / "out.xml").exists()


def test_class_names_remain_strings_in_model_yaml(avrflow):
    generate_recording(avrflow, 1)
    names = ["010", "1e3", "no", "null"]
    rows = [f"{100 * i + 50},{names[i % 4]}" for i in range(16)]
    avrflow.write_file("labels.csv", "\n".join(["sample,label", *rows]))
    avrflow("train", "x.npy", "--labels", "labels.csv", "--classes", *QUICK.split(), "-o", "m.yaml")
    avrflow("tune", "m.yaml", "x.npy", "--labels", "labels.csv", "-o", "tuned.yaml")
    for model in ("m.yaml", "tuned.yaml"):
        assert (
            yaml.safe_load((avrflow.directory / model).read_text())["nodes"]["network"]["classes"]
            == names
        )


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="no /dev/shm")
def test_files_in_dev_shm_are_regular_files(avrflow):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        avrflow("generate", "pulses", "--length", 2000, "-o", f"{directory}/x.npy")
        summary = avrflow.read_json(
            "train", f"{directory}/x.npy", *QUICK.split(), "-o", f"{directory}/m.yaml"
        )
        assert not summary["online"]
        assert avrflow.read_json("score", "pulse", directory, "-o", "results/")["labels"] > 100
