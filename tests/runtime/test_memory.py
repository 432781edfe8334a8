import sys
import tracemalloc

import numpy as np
import pytest

import sureflow as sf
from sureflow._runtime.memory import recycled, release
from sureflow.synthetic import moving_texture

SHAPE = 300, 211


def address(array):
    return array.__array_interface__["data"][0]


def test_memory_that_nothing_refers_to_is_used_again():
    first = recycled(SHAPE)
    first[:], place = 7, address(first)
    del first
    hog = np.zeros(SHAPE, np.float32)  # would take the block, had it been freed
    again = recycled(SHAPE)
    assert address(again) == place != address(hog)
    assert (again == 7).all()


@pytest.mark.parametrize(
    "hold", [lambda a: a[5:, 3].T, lambda a: a.view(np.uint8), memoryview, np.from_dlpack]
)
def test_any_view_keeps_the_memory_from_being_used_again(hold):
    held = hold(recycled(SHAPE))
    others = [recycled(SHAPE) for _ in range(20)]
    assert not any(np.shares_memory(np.asarray(held), other) for other in others)


def test_only_so_much_is_kept():
    release()
    tracemalloc.start()
    for extra in range(10):
        recycled((2**26 + extra,), np.uint8)
    kept = tracemalloc.get_traced_memory()[0]
    release()
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert left < 2**20 < kept < 2**29


def test_parts_of_a_dropped_flow_never_change():
    frames = list(map(moving_texture(SHAPE, (2, 1)).frame, range(2)))
    flow = sf.estimate(*frames)
    parts = [flow.vectors[..., 0], flow.covariance[1:], flow.sigma[::2]]
    copies = [part.copy() for part in parts]
    del flow
    for _ in range(3):
        sf.estimate(*frames[::-1]).fields()
    for part, copy in zip(parts, copies, strict=True):
        np.testing.assert_array_equal(part, copy)


def test_dropping_an_array_runs_no_python():
    """A finaliser would swallow Ctrl-C, and on a pool thread it would disturb the exit."""
    arrays, calls = [recycled(SHAPE)], []
    sys.setprofile(lambda frame, event, _: calls.append(event))
    del arrays[0]
    sys.setprofile(None)
    assert "call" not in calls
