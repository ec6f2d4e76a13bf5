"""Helpers for the tests of file formats."""

import numpy as np


def read_samples(avrflow, *arguments, **options):
    avrflow("convert", *arguments, "-o", "out.npy", **options)
    return np.load(avrflow.directory / "out.npy")


def read_labels(avrflow, *arguments):
    """Return each label's sample, end and class; the last two are empty if absent."""
    rows = avrflow.read_rows("convert", *arguments, "--events")
    return [
        (int(r["sample"]), r.get("end") and int(r["end"]) or "", r.get("label", "")) for r in rows
    ]


def check_refusal(avrflow, name, content, message, *options):
    """The error must name the file, and leave no output."""
    (avrflow.directory / name).write_bytes(content)
    error = avrflow.expect_error("convert", name, *options, "-o", "refused.npy")
    assert name in error and message in error
    assert not list(avrflow.directory.glob("*refused*"))


def flip_bit(content, index):
    return content[:index] + bytes([content[index] ^ 4]) + content[index + 1 :]
