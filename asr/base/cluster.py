"""The parallel map on a Dask cluster whose machines share a file system."""

import json
import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError
from threadpoolctl import threadpool_limits

from asr.base.checks import refusing_damage
from asr.base.errors import InputError
from asr.base.files import reading
from asr.base.interrupts import draft
from asr.base.serialised import SerialisedTask, pack, unpack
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
        if not isinstance(client, Client):
            raise InputError(f"a Cluster needs a dask.distributed.Client, not {client!r}")
        super().__init__()
        self._address = client.scheduler.address if client.scheduler else "no address"
        self.client, self.folder = client, Path(folder).absolute()
        self._threads, self._counted_at, self._remote_seconds = 0, -_RECOUNT_SECONDS, 0.0

    def __repr__(self) -> str:
        return f"Cluster({self._address!r}, {str(self.folder)!r})"

    @property
    def count(self) -> int:
        if time.monotonic() > self._counted_at + _RECOUNT_SECONDS:
            with self._explaining_failure():
                self._threads = sum(self.client.nthreads().values())
            self._counted_at = time.monotonic()
        return max(self._threads, 1)

    def cpu_seconds(self) -> Seconds:
        return super().cpu_seconds() + self._remote_seconds

    @contextmanager
    def _running(self, function: Callable[[Any], Any]) -> Iterator[Submit]:
        def submit(item: Any) -> Callable[[], Any]:
            # As bytes, the item is not rebuilt by the scheduler or searched for Dask's keys.
            task = partial(_run, serialised, cloudpickle.dumps(item))
            return partial(self._result, self.client.submit(task, key=f"asr-{secrets.token_hex()}"))

        with draft(self.folder) as path:
            serialised = pack(function, path)
            with self._explaining_failure():
                yield submit

    @contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            message = f"one task has ended several workers, the last at {error.last_worker.address}"
            raise OSError(f"{message}; do they have enough memory?") from None
        except Exception as error:
            # What Dask raises depends on how far its client has got in reconnecting.
            is_lost = isinstance(error, CancelledError | ClosedClientError | CommClosedError)
            if is_lost or self.client.status != "running":
                message = f"lost the Dask scheduler at {self._address}"
                raise ConnectionError(f"{message}; start it and run the command again") from error
            raise

    def _result(self, future: Any) -> Any:
        result, seconds = future.result()
        self._remote_seconds += seconds
        return result


@contextmanager
def connect(address: str, folder: StrPath) -> Iterator[Cluster]:
    """A `Cluster` for the length of the block, which passes models to its workers in `folder`.

    `address` is a scheduler's, or the file that it wrote with `--scheduler-file`.
    """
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


def _run(serialised: SerialisedTask, item: bytes) -> tuple[Any, Seconds]:
    started = time.thread_time()
    with _unpacking:
        function = _function(serialised)
    return function(cloudpickle.loads(item)), time.thread_time() - started


@lru_cache(maxsize=1)
def _function(serialised: SerialisedTask) -> Callable[[Any], Any]:
    function = unpack(serialised)
    threadpool_limits(1)  # the worker's threads are the parallelism, and sums must not vary
    return function
