"""Runs the commands that the README and the pages under docs/ show.

Each page runs in an empty directory, with avrflow on the PATH and at build/avrflow, and its fenced
blocks are taken in order:

- Every ```sh block runs, and must succeed. Lines that build or install (./dev, cmake, git, pip,
  sudo) are left out, and so is a page that needs an absent $AVRFLOW_DATA. Offline training runs
  with a low effort, on one thread.
- A block whose first line is a comment with just a file's name, such as `# chain.yaml`, is saved
  as that file. A C++ one must compile.
- No other block runs. Use ```text for commands that need the reader's own files or devices; their
  options must still exist.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
FILE_NAME_COMMENT = r"(?:#|//) ([\w/]+\.\w+)\n"
OFFLINE_TRAINING = r"(avrflow train \w.*?)(?: --effort \S+|(?= -o ))"
INCLUDE_OPTIONS = [f"-I{ROOT}", f"-I{ROOT}/apps/library/include"]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def list_code_blocks(page):
    """Return the language and the text of each fenced block, with continued lines joined."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text().replace("\\\n", ""), re.M | re.S)


def has_runnable_block(page):
    return any(
        (language == "sh" and "avrflow" in text) or re.match(FILE_NAME_COMMENT, text)
        for language, text in list_code_blocks(page)
    )


RUNNABLE_PAGES = [page for page in PAGES if has_runnable_block(page)]


def test_readme_and_tutorials_have_runnable_commands():
    names = {page.name for page in RUNNABLE_PAGES}
    assert names >= {"README.md", "first-detector.md", "formats.md", "labels.md", "filters.md"}


@pytest.mark.parametrize("page", RUNNABLE_PAGES, ids=lambda page: page.name)
@pytest.mark.heavy
def test_documented_commands_succeed(page, avrflow, tmp_path, request):
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "avrflow").symlink_to(avrflow.program)
    env = {**os.environ, "PATH": f"{tmp_path / 'build'}:{os.environ['PATH']}"}
    for language, text in list_code_blocks(page):
        if language == "sh":
            script = re.sub(r"^(\w+=\S* )*(\./dev|cmake|git|pip|sudo) .*", "", text, flags=re.M)
            script = re.sub(OFFLINE_TRAINING, r"\1 --effort 0.03 --threads 1", script)
            if "AVRFLOW_DATA" in script:
                env["AVRFLOW_DATA"] = str(request.getfixturevalue("data_directory"))
            command = ["bash", "-euo", "pipefail", "-c", script]
        elif name := re.match(FILE_NAME_COMMENT, text):
            saved = tmp_path / Path(name[1]).name
            saved.write_text(text)
            if language != "cpp":
                continue
            command = ["c++", "-std=c++20", "-fsyntax-only", *INCLUDE_OPTIONS, saved]
        else:
            continue
        result = subprocess.run(
            command, cwd=tmp_path, env=env, input=b"", capture_output=True, timeout=900
        )
        assert result.returncode == 0, f"{text}\n{result.stderr.decode()}"


@each_page
def test_documented_options_exist(page, avrflow):
    for _, text in list_code_blocks(page):
        for command, rest in re.findall(r"(?:^|\| )avrflow (\w+)([^|#\n]*)", text, re.M):
            known = re.findall(r"--[\w-]+", avrflow(command, "--help")) + ["--help"]
            assert set(re.findall(r" (--[\w-]+)", rest)) <= set(known), f"{command}{rest}"


@each_page
def test_link_targets_exist(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for target in re.findall(r"\]\((?!\w+:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
