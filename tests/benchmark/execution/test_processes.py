"""Workers that die. The work is local functions, which joblib's wrapper lets travel."""

import os
import threading
from itertools import count
from pathlib import Path

import pytest
from joblib import wrap_non_picklable_objects

from benchmark.execution.processes import isolated_map


def test_a_death_is_tried_again_and_a_second_one_costs_only_its_item():
    class DiesWhenSent:
        def __reduce__(self):
            os._exit(1)

    def work(number):
        print("noise", flush=True)
        with Path(f"tries-{number}").open("a") as tries:
            first = tries.tell() == 0
            tries.write("x")
        if number == 1 and first:
            os.kill(os.getpid(), 9)
        return [bytes(1_000_000), DiesWhenSent()] if number == 3 else number**2

    results = list(isolated_map(wrap_non_picklable_objects(work), range(6), 2))
    assert sorted(results) == [(0, 0), (1, 1), (2, 4), (3, None), (4, 16), (5, 25)]
    assert [len(Path(f"tries-{number}").read_text()) for number in range(6)] == [1, 2, 1, 2, 1, 1]


@pytest.mark.skipif(os.name != "posix", reason="signal 0 asks whether a process exists")
def test_items_are_taken_as_needed_and_leaving_ends_a_busy_worker():
    def work(number):
        return threading.Event().wait() if number else os.getpid()

    numbers = count()
    results = isolated_map(wrap_non_picklable_objects(work), numbers, 1)
    _, worker = next(results)
    results.close()
    assert next(numbers) == 2
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
