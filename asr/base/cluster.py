"""The parallel map on a Dask cluster whose machines share a file system."""

import json
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker
from threadpoolctl import threadpool_limits

from asr.base.checks import refusing_damage
from asr.base.errors import InputError
from asr.base.files import reading
from asr.base.interrupts import draft
from asr.base.parcels import Parcel, pack, unpack
from asr.base.types import Seconds, StrPath
from asr.base.workers import Submit, Workers

log = logging.getLogger(__name__)

_CONNECTION_SECONDS = 10
_RECOUNT_SECONDS = 2.0  # workers come and go
_unpacking = threading.Lock()


class Cluster(Workers):
    """Runs work through a Dask client. Every worker must see `folder` under the same path."""

    remote = True

    def __init__(self, client: Client, folder: StrPath) -> None:
        super().__init__()
        self.client, self.folder = client, Path(folder).absolute()
        self._threads, self._counted_at, self._remote_seconds = 0, -_RECOUNT_SECONDS, 0.0

    @property
    def count(self) -> int:
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            self._threads, self._counted_at = sum(self.client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def cpu_seconds(self) -> Seconds:
        return super().cpu_seconds() + self._remote_seconds

    @contextmanager
    def _running(self, function: Callable[[Any], Any]) -> Iterator[Submit]:
        def submit(item: Any) -> Callable[[], Any]:
            # As bytes, the item is not rebuilt by the scheduler or searched for Dask's keys.
            task = partial(_run, parcel, cloudpickle.dumps(item))
            return partial(self._result, self.client.submit(task, key=f"asr-{secrets.token_hex()}"))

        try:
            with draft(self.folder) as path:
                parcel = pack(function, path)
                yield submit
        except KilledWorker as error:
            message = f"one task has ended several workers, the last at {error.last_worker.address}"
            raise OSError(f"{message}; do they have enough memory?") from None

    def _result(self, future: Any) -> Any:
        result, seconds = future.result()
        self._remote_seconds += seconds
        return result


@contextmanager
def connect(address: str, folder: StrPath) -> Iterator[Cluster]:
    """`address` is a scheduler's, or the file that it wrote with `--scheduler-file`."""
    if Path(address).is_file():
        with reading(address) as file, refusing_damage(address):
            address = json.load(file)["address"]
    if not isinstance(address, str) or ":" not in address:
        raise InputError(f"a scheduler is HOST:PORT or a file that exists, not {address!r}")
    try:
        client = Client(address, timeout=_CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            log.info("waiting for the cluster's first worker")
        yield Cluster(client, folder)


def _run(parcel: Parcel, item: bytes) -> tuple[Any, Seconds]:
    started = time.thread_time()
    with _unpacking:
        function = _function(parcel)
    return function(cloudpickle.loads(item)), time.thread_time() - started


@lru_cache(maxsize=1)
def _function(parcel: Parcel) -> Callable[[Any], Any]:
    function = unpack(parcel)
    threadpool_limits(1)  # the worker's threads are the parallelism, and sums must not vary
    return function
