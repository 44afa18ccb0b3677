import pytest
from distributed import Client, LocalCluster

from asr.base.cluster import Cluster
from asr.base.errors import InputError


def test_a_client_is_needed(tmp_path):
    with pytest.raises(InputError, match="needs a dask"):
        Cluster("tcp://127.0.0.1:8786", tmp_path)


def test_a_lost_scheduler_is_named(tmp_path):
    ours = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, local_directory=tmp_path, **ours) as local,
        Client(local.scheduler_address, timeout=1, set_as_default=False) as client,
    ):

        def items():
            yield 1
            local.close()

        with pytest.raises(ConnectionError, match=r"lost the Dask scheduler at tcp://127\.0\.0\.1"):
            list(Cluster(client, tmp_path).map(abs, items()))
