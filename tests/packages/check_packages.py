"""The slow checks, which ./dev packages runs. Those that use git test the last commit."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from cli.conftest import PROGRAM, ROOT

from .uses import check_command, check_programs, run_command, write_and_detect_ecg

BUILD = Path(PROGRAM).parent
JOBS = os.environ.get("AVRFLOW_JOBS", os.cpu_count())
CONDA_PACKAGES = (
    *("clangxx", "pkg-config", "catch2", "tbb-devel", "eigen", "yaml-cpp", "libhwy", "fmt"),
    *("fast_float", "nlohmann_json", "libsndfile", "xxhash", "zlib", "hdf5", "mpg123"),
)


def build_consumer(directory, *options, targets=(), **run_options):
    shutil.copytree(Path(__file__).parent / "consumer", directory / "consumer")
    run_command(
        "cmake",
        "-S",
        directory / "consumer",
        "-B",
        directory / "build",
        "-G",
        "Ninja",
        *options,
        **run_options,
    )
    run_command(
        "cmake",
        "--build",
        directory / "build",
        "-j",
        JOBS,
        "--target",
        "beats",
        "own_node",
        *targets,
        *("--", "-k", 0),
        **run_options,
    )
    check_programs(directory / "build", directory)


def check_prefix(prefix, directory):
    check_command(prefix / "bin/avrflow", directory)
    assert "detect" in (prefix / "share/man/man1/avrflow.1").read_text()
    run_command("bash", "-n", prefix / "share/bash-completion/completions/avrflow")
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()


def test_installed_package_is_relocatable_and_found_by_cmake(tmp_path):
    run_command("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    check_prefix(prefix, tmp_path)
    build_consumer(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")


def test_deb_package_installs(tmp_path):
    run_command("cpack", "-B", tmp_path, cwd=BUILD)
    (deb,) = tmp_path.glob("avrflow_*.deb")
    dependencies = run_command("dpkg-deb", "--field", deb, "Depends")
    assert all(name in dependencies for name in ("libtbb", "libsndfile", "libhdf5", "libmseed"))
    run_command("apt-get", "install", "--simulate", deb)
    run_command("dpkg-deb", "--extract", deb, tmp_path / "root")
    check_prefix(tmp_path / "root/usr", tmp_path)


def check_pip_install(directory, *pip_arguments):
    """Returns the shared libraries that the package then loads, beyond Python's and NumPy's."""
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    run_command(sys.executable, "-m", "venv", directory / "venv")
    # These variables let ccache, if enabled, reuse the objects of the main build.
    ccache_environment = {
        "TMPDIR": str(directory),
        "CCACHE_BASEDIR": str(directory),
        "CXX": environment.get("CXX", "c++"),
    }
    run_command(
        directory / "venv/bin/pip",
        "install",
        *pip_arguments,
        env=environment | ccache_environment,
        cwd=directory,
    )
    check_command("avrflow", directory, env={"PATH": str(directory / "venv/bin")})
    script = """
import json, numpy as np
def loaded(): return {line.split()[-1] for line in open("/proc/self/maps") if ".so" in line}
before = loaded()
import avrflow
events = avrflow.load("ecg").detect(np.fromfile("ecg.f32", np.float32), rate=360)
print(json.dumps([events["sample"].tolist(), avrflow.__file__, list(loaded() - before)]))
"""
    beats, init, libraries = json.loads(
        run_command(directory / "venv/bin/python", "-c", script, env={}, cwd=directory)
    )
    assert beats == write_and_detect_ecg(directory)
    assert all(Path(init).with_name(name).exists() for name in ("py.typed", "_core.pyi"))
    return libraries


def test_pip_installs_from_git(tmp_path):
    settings = ("build-dir=build", "cmake.define.AVRFLOW_WERROR=ON")
    check_pip_install(tmp_path, f"git+file://{ROOT}", *(f"--config-settings={x}" for x in settings))


def test_wheel_bundles_its_dependencies(tmp_path):
    (wheel,) = (ROOT / "dist").glob("avrflow-*manylinux*.whl")
    libraries = check_pip_install(tmp_path, wheel)
    (program,) = (tmp_path / "venv").rglob("avrflow.scripts/avrflow")
    libraries += [
        line.split()[2] for line in run_command("ldd", program).splitlines() if "=>" in line
    ]
    assert all(name in " ".join(libraries) for name in ("libtbb", "libhdf5", "libmseed"))
    external_libraries = [
        x for x in libraries if not x.startswith((str(tmp_path), sys.base_prefix + "/lib/python"))
    ]
    # The manylinux policy guarantees these.
    runtime = {"libc", "libm", "libmvec", "libresolv", "libz", "libstdc++", "libgcc_s"}
    assert {Path(path).name.split(".")[0] for path in external_libraries} <= runtime


def test_fetch_content_builds_with_clang_and_current_libraries(tmp_path):
    """Three checks in one, since each would compile everything."""
    if not shutil.which("micromamba"):
        pytest.fail("this needs micromamba, to install clang and libraries from conda-forge")
    prefix = Path(os.environ.get("AVRFLOW_CONDA", BUILD / "conda"))
    if not (prefix / "bin/clang++").exists():
        run_command(
            "micromamba",
            "create",
            "-y",
            "-p",
            prefix,
            "--override-channels",
            "-c",
            "conda-forge",
            *CONDA_PACKAGES,
        )
    commit = run_command("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    options = {
        "AVRFLOW_GIT": f"file://{ROOT}",
        "AVRFLOW_COMMIT": commit,
        "AVRFLOW_TESTS": "ON",
        "AVRFLOW_WERROR": "ON",
        "CMAKE_CXX_COMPILER": prefix / "bin/clang++",
        "CMAKE_PREFIX_PATH": prefix,
        "CMAKE_BUILD_RPATH": prefix / "lib",
    }
    definitions = (f"-D{name}={value}" for name, value in options.items())
    environment = {key: value for key, value in os.environ.items() if key != "LDFLAGS"}
    build_consumer(
        tmp_path, *definitions, targets=("avrflow_cli", "avrflow_tests"), env=environment
    )
    build_directory = tmp_path / "build/_deps/avrflow-build"
    ldd_output = run_command("ldd", build_directory / "avrflow")
    assert all(
        f"{prefix}/lib/lib{name}" in ldd_output for name in ("tbb", "yaml-cpp", "hwy", "fmt")
    )
    assert "Catch2 v3" in run_command(build_directory / "avrflow_tests", "--help")
    run_command(build_directory / "avrflow_tests")
    check_command(build_directory / "avrflow", tmp_path)
