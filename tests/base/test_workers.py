import random
import time

import pytest

from asr.base.errors import InputError
from asr.base.workers import Workers


def test_results_keep_their_order_when_early_items_are_slow():
    def slow(number):
        time.sleep(0.02 * (number % 5 == 0))
        return number

    assert list(Workers(4).map(slow, range(20))) == list(range(20))


def test_only_a_few_items_run_ahead_of_the_reader():
    items = iter(range(1000))
    results = Workers(2).map(abs, items)
    assert next(results) == 0
    assert next(items) <= 5


@pytest.mark.parametrize("count", [1, 7, 129, 5000])
def test_a_sum_takes_each_item_once_and_rounds_alike_on_any_number_of_threads(count):
    assert Workers(3).sum(lambda number: [number], range(count)) == list(range(count))
    rng = random.Random(0)
    numbers = [rng.gauss() * 10 ** rng.randrange(12) for _ in range(count)]
    assert len({Workers(jobs).sum(float, numbers) for jobs in (1, 2, 7)}) == 1


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(Workers(2).map(lambda number: 1 / number, [1, 0, 2]))


@pytest.mark.parametrize("jobs", [0, -1, 1.5, "2", True])
def test_a_job_count_is_checked(jobs):
    with pytest.raises(InputError, match="jobs must be"):
        Workers(jobs)


def test_the_repr_is_short():
    assert repr(Workers(2)) == "Workers(jobs=2)"
