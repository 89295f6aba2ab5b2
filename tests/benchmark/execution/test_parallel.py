"""Work on a Dask cluster, which here is a scheduler and its workers on this machine."""

import threading
import time

import pytest

from benchmark.base.errors import BenchmarkError
from benchmark.execution.parallel import parallel_map, workers

distributed = pytest.importorskip("distributed", reason="the extra `dask` is not installed")


def local_cluster(count, threads=1):
    return distributed.LocalCluster(
        n_workers=count,
        threads_per_worker=threads,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def mapped(work, items, cluster, jobs=None):
    with workers(jobs, cluster.scheduler_address):
        return [result for _, result in sorted(parallel_map(work, items))]


@pytest.mark.parametrize("jobs", [None, 1])
def test_a_lone_worker_does_the_work(jobs):
    with local_cluster(1) as cluster:
        names = mapped(lambda _: distributed.get_worker().name, range(3), cluster, jobs)
        assert names == list(cluster.workers) * 3


def test_a_command_waits_for_workers_that_queue(capsys):
    with local_cluster(0) as cluster:
        # Later than the 10 s after which joblib's backend for Dask gives up.
        arrival = threading.Timer(11, cluster.scale, [1])
        arrival.start()
        try:
            assert mapped(abs, [-1, -2], cluster) == [1, 2]
            assert "Waiting for workers" in capsys.readouterr().err
        finally:
            arrival.cancel()


@pytest.mark.parametrize(("jobs", "expected"), [(1, 1), (2, 2), (None, 4)])
def test_jobs_limit_the_tasks_that_run_at_a_time(jobs, expected):
    def span(_):
        start = time.monotonic()
        time.sleep(0.4)
        return start, time.monotonic()

    with local_cluster(1, threads=4) as cluster:
        spans = mapped(span, range(5), cluster, jobs)
    at_once = [sum(start <= moment < end for start, end in spans) for moment, _ in spans]
    assert max(at_once) == expected


def test_a_workers_error_arrives_as_it_was_raised():
    def refuse(name):
        raise BenchmarkError(f"{name} is damaged.")

    with local_cluster(1) as cluster, pytest.raises(BenchmarkError, match=r"^a\.png is damaged"):
        mapped(refuse, ["a.png"], cluster)


def test_a_scheduler_that_ends_is_a_clear_error():
    # The cluster, as it closes, would call its scheduler for half a minute.
    brief = pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "2s"})
    with brief, local_cluster(0) as cluster:
        end = threading.Timer(1, cluster.sync, [cluster.scheduler.close])
        end.start()
        with pytest.raises(BenchmarkError, match="the scheduler has gone"):
            mapped(abs, [1], cluster)
        end.join()
