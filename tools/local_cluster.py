"""A Dask scheduler and workers as processes of their own, reachable only from this machine."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from distributed import Client

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
PATIENCE = 120  # seconds


class LocalCluster(NamedTuple):
    client: Client
    file: Path  # holds the scheduler's address
    workers: list[subprocess.Popen]


@contextmanager
def local_cluster(workers: int, folder: Path) -> Iterator[LocalCluster]:
    """Each worker has one thread and runs in `folder`. One that is killed stays dead."""
    file, processes = folder / "scheduler.json", []
    paths = {"PYTHONPATH": str(Path(__file__).parents[1]), "DASK_TEMPORARY_DIRECTORY": str(folder)}

    def start(role: str, *options: str) -> None:
        command = [sys.executable, "-m", "dask", role, "--scheduler-file", file, *LOOPBACK]
        with (folder / "cluster.log").open("ab") as log:
            where = {"cwd": folder, "env": os.environ | paths, "stderr": log}
            processes.append(subprocess.Popen([*command, *options], **where))

    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0")
        deadline = time.monotonic() + PATIENCE
        while not file.exists():
            if time.monotonic() > deadline or processes[0].poll() is not None:
                raise RuntimeError(f"the scheduler did not start; see {folder / 'cluster.log'}")
            time.sleep(0.1)
        with Client(scheduler_file=str(file), set_as_default=False, timeout=PATIENCE) as client:
            client.wait_for_workers(workers, PATIENCE)
            yield LocalCluster(client, file, processes[1:])
    finally:
        for process in processes:
            process.kill()
            process.wait()
        file.unlink(missing_ok=True)
