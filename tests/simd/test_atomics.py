from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sureflow.jit import kernel
from sureflow.simd.atomics import give_way, increment, increment_from, read


@kernel
def count(counters, times):
    for _ in range(times):
        increment(counters, 0)
        while not increment_from(counters, 1, read(counters, 1)):
            give_way()
    return increment_from(counters, 2, 1)


@pytest.mark.parametrize(("function", "times"), [(count, 500_000), (count.py_func, 500)])
def test_no_increment_is_lost_between_threads(function, times):
    counters = np.zeros(3, np.int64)
    with ThreadPoolExecutor(4) as pool:
        changed = list(pool.map(function, [counters] * 4, [times] * 4))
    assert counters.tolist() == [4 * times, 4 * times, 0]
    assert not any(changed)
