"""A real Dask scheduler and two workers, on loopback."""

import json
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from distributed import Client
from planted import quick_run
from support import oc_process, write_audio

import ocdata

DEADLINE_SECONDS = 120


def wait_until(condition):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def cluster(tmp_path):
    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        local = ["--dashboard-address", "127.0.0.1:0"]
        processes.append(
            subprocess.Popen([*command, *local], stderr=subprocess.DEVNULL, cwd=tmp_path)
        )

    processes, file = [], tmp_path / "scheduler.json"
    try:
        start("scheduler", "--port", "0", "--scheduler-file", str(file))
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with Client(address) as client:
            client.wait_for_workers(2, timeout=DEADLINE_SECONDS)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_builds_and_trains_the_same_although_a_worker_is_killed(
    filled, corpus, cluster, tmp_path
):
    address, workers = cluster
    for seed in range(24):
        write_audio(corpus / f"audio/PT1/long{seed}.wav", 900 + seed, seconds=14)
    ocdata.ingest_files(filled, corpus / "audio")
    shared = ocdata.create_dataset(filled, "v2")
    local = ocdata.open_study(shutil.copytree(filled.root, tmp_path / "copy")).dataset("v2")

    names = ["monen-mfcc", "kaldi-plp", "mfcc"]
    build = oc_process(
        filled.root, "features", "build", "--features", ",".join(names), "--scheduler", address
    )
    wait_until(lambda: any(filled.root.glob("features/*/*.h5")))
    workers[0].kill()
    assert build.poll() is None
    assert build.wait(DEADLINE_SECONDS) == 0
    assert [report.cached for report in shared.build(names).values()] == [36] * 3
    for name in names:
        np.testing.assert_array_equal(shared.features(name), local.features(name))

    runs = [quick_run(shared, scheduler=address), quick_run(local)]
    assert runs[0].predictions.equals(runs[1].predictions)
