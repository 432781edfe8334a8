from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd.atomics import add, give_way, read, replace


@kernel
def count(counters, times):
    for _ in range(times):
        add(counters, 0, 3)
        while True:
            seen = read(counters, 1)
            if replace(counters, 1, seen, seen + 2):
                break
            give_way()
    return replace(counters, 2, 1, 5)


@pytest.mark.parametrize(("function", "times"), [(count, 500_000), (count.py_func, 500)])
def test_no_increment_is_lost_between_threads(function, times):
    counters = np.zeros(3, np.int64)
    with ThreadPoolExecutor(4) as pool:
        changed = list(pool.map(function, [counters] * 4, [times] * 4))
    assert counters.tolist() == [12 * times, 8 * times, 0]
    assert not any(changed)
