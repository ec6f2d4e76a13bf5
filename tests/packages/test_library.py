"""The C++ library from the main build. check_packages.py builds it in other ways."""

from pathlib import Path

from cli.conftest import PROGRAM

from .uses import check_programs


def test_example_programs_run(tmp_path):
    check_programs(Path(PROGRAM).parent, tmp_path)


def test_manual_contains_example_sources():
    test_directory = Path(__file__).parent
    manual = (test_directory.parents[1] / "docs" / "library.md").read_text()
    for example in test_directory.glob("consumer/*.cpp"):
        assert example.read_text() in manual
