"""A real scheduler and two worker processes, on loopback."""

import os
import signal
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import avrflow
from avrflow.dask import map_recordings

RECORDING_COUNT = 1000


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    directory = tmp_path_factory.mktemp("archive")
    for i in range(RECORDING_COUNT):
        settings = {"shape": "pulses", "length": 1000 + i, "seed": i, "jitter": 1}
        samples, reference_labels, _ = avrflow.run(
            "generate", settings={"made": settings}, threads=1
        ).values()
        np.save(directory / f"{i:04}.npy", samples)
        np.savetxt(
            directory / f"{i:04}.events.csv",
            reference_labels["sample"],
            "%d",
            header="sample",
            comments="",
        )
    return directory


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as cluster_client,
    ):
        yield cluster_client


@pytest.fixture
def check_results(command, pulses, model, archive):
    """A function that compares results with the package's events and the command's score."""

    def check_results(results):
        assert results.failures == {}
        assert list(results.events) == [f"{i:04}" for i in range(RECORDING_COUNT)]
        for name, events in results.events.items():
            assert events.tobytes() == model.detect(archive / f"{name}.npy").tobytes()
        assert results.score == command.read_json("score", pulses / "model.yaml", archive)
        assert results.score["hits"] > 10 * RECORDING_COUNT

    return check_results


def test_cluster_results_match_single_process(client, model, archive, check_results):
    check_results(map_recordings(client, model, archive, tolerance=2))


def test_cluster_results_match_after_worker_is_killed(client, model, archive, check_results):
    def get_executed_counts():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    pids, before = client.run(os.getpid), get_executed_counts()
    killed_worker = next(iter(pids))
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(map_recordings, client, model, archive, tolerance=2)
        while (executed_counts := get_executed_counts())[killed_worker] - before[
            killed_worker
        ] < 100 and not future.done():
            time.sleep(0.005)
        os.kill(pids[killed_worker], signal.SIGKILL)
        assert sum(executed_counts.values()) - sum(before.values()) < RECORDING_COUNT
        check_results(future.result())
    client.wait_for_workers(2)
    assert pids[killed_worker] not in client.run(os.getpid).values()


def test_map_recordings_reports_failures_and_writes_output_directory(
    client, command, pulses, model, archive, tmp_path
):
    paths = [archive / "0001.npy", tmp_path / "absent.npy", archive / "0002.npy"]
    with pytest.warns(avrflow.Warning, match="1 of 3"):
        in_memory = map_recordings(client, model, paths)
        on_disk = map_recordings(client, model, paths, tolerance=2, output=tmp_path / "out")
    assert (list(in_memory.events), in_memory.score) == (["0001", "0002"], None)
    assert list(in_memory.failures) == list(on_disk.failures) == ["absent"]
    assert (on_disk.events, on_disk.score) == ({}, model.score(paths[::2]))
    second_run = command.run_command("detect", pulses / "model.yaml", *paths[::2], "-o", "out")
    assert "2 of 2 results were up to date" in second_run.stderr
    with pytest.raises(avrflow.UsageError, match="duration"):
        map_recordings(client, model, paths, tolerance="soon")


def test_exception_fails_one_recording_and_warnings_reach_client(client, model, tmp_path, x):
    for name in "abc":
        np.save(tmp_path / f"{name}.npy", np.r_[x[:500], [np.nan] * 50 * (name == "c"), x[:500]])

    def exhaust_memory_on_b():
        from avrflow import _core

        def open_recording(path, options, original=_core.file_recording):
            if path.name == "b.npy":
                _core.file_recording = original
                raise MemoryError
            return original(path, options)

        _core.file_recording = open_recording

    client.run(exhaust_memory_on_b)
    with pytest.warns(avrflow.Warning) as caught:
        results = map_recordings(client, model, tmp_path)
    assert list(results.events) == ["a", "c"] and "MemoryError" in results.failures["b"]
    assert any("c.npy: 50 missing samples" in str(warning.message) for warning in caught)


def test_cluster_without_workers_is_reported(model, pulses):
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **options) as cluster,
        Client(cluster) as empty_client,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("error", avrflow.Warning)
        with pytest.raises(avrflow.Warning, match="0 workers"):
            map_recordings(empty_client, model, pulses / "test.npy")
