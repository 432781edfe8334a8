import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sureflow as sf
from sureflow._runtime import threads
from sureflow._runtime.jit import kernel
from sureflow._runtime.simd.atomics import add, give_way, read
from sureflow._runtime.threads import (
    Script,
    band_rows,
    bands,
    bands_of,
    member,
    run,
    thread_count,
    unrolled,
)


@kernel
def mix(crew, rows, phases):
    """Each phase reads all that the one before it wrote, so a band that starts early shows."""
    for phase in range(phases):
        source, target = rows[phase % 2], rows[1 - phase % 2]
        for band in bands_of(crew, len(source), 3):
            for y in band_rows(band, len(source), 3):
                target[y] += (source.sum() + y) % 1009


@kernel
def meet(crew, present, count, guilty):
    """Each band waits for all the others to start, so each needs a thread of its own."""
    for _ in bands(crew, count):
        present[1 + member(crew)] += 1
        add(present, 0, 1)
        while read(present, 0) < count:
            give_way()
        if member(crew) == guilty:
            raise ValueError("in a band")


@kernel
def note(crew, out, flag, small, half, pair, nothing):
    for _ in bands(crew, 1):
        out[0], out[1], out[2], out[3], out[4] = flag, small, half, pair[0], pair[1][1, 0]
        out[5] = nothing is None


def mixed(count, phases=200):
    rows = np.zeros((2, 100), np.int64)
    run([(mix, rows, phases)] * 3, count)
    return rows


@pytest.fixture(scope="module")
def expected():
    rows = np.zeros((2, 100), np.int64)
    for phase in range(600):
        rows[1 - phase % 2] += (rows[phase % 2].sum() + np.arange(100)) % 1009
    return rows


@pytest.mark.parametrize("count", [1, 2, 3, 16])
def test_every_band_runs_once_and_after_the_last_phase(expected, count):
    for _ in range(20):
        np.testing.assert_array_equal(mixed(count), expected)


def test_several_callers_share_the_pool(expected):
    with ThreadPoolExecutor(4) as pool:
        for rows in pool.map(mixed, [2, 3] * 20):
            np.testing.assert_array_equal(rows, expected)


def test_all_the_threads_take_part():
    present = np.zeros(5, np.int64)
    run([(meet, present, 4, -1)], 4)
    assert list(present) == [4, 1, 1, 1, 1]


def test_a_late_thread_holds_nobody_up_and_writes_nothing(monkeypatch, expected):
    late = []
    monkeypatch.setattr(threads._pool, "start", late.extend)
    rows = mixed(2)
    np.testing.assert_array_equal(rows, expected)
    late.pop()()
    np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("guilty", [0, 1])
def test_a_band_that_fails_hangs_nothing(expected, guilty):
    failing = Script([(meet, np.zeros(3, np.int64), 2, guilty)])
    with pytest.raises(ValueError, match="in a band"):
        run([(failing,), (mix, np.zeros((2, 100), np.int64), 2)], 2)
    np.testing.assert_array_equal(mixed(2), expected)


def test_ctrl_c_before_the_caller_joins_in_stops_the_others(monkeypatch):
    started, rows = [], np.zeros((2, 100), np.int64)

    def start_then_interrupt(jobs):
        started.extend(jobs)
        raise KeyboardInterrupt

    monkeypatch.setattr(threads._pool, "start", start_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run([(mix, rows, 2)], 2)
    started.pop()()
    assert not rows.any()


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("count", [1, 3])
def test_scripts_keep_their_turn_however_often_they_run(expected, alone, count):
    rows = np.zeros((2, 100), np.int64)
    step = mix, rows, 100
    inner = Script([step], alone)
    steps = [step, (inner,), (Script([step, (inner,), step]),), (inner,)]
    assert not rows.any()
    run(steps, count)
    np.testing.assert_array_equal(rows, expected)
    assert [each[0] for each in unrolled(steps)] == [mix] * 6


def test_a_script_passes_every_kind_of_argument_and_keeps_its_arrays():
    out, table = np.zeros(6), np.arange(12, dtype=np.uint8).reshape(3, 4)[:, 1::2]
    script = Script([(note, out, True, np.int8(-3), np.float32(0.5), (2.25, table), None)])
    kept = weakref.ref(table)
    del table
    assert kept() is not None
    run([(script,)], 1)
    assert list(out) == [1, -3, 0.5, 2.25, 5, 1]


def test_a_script_refuses_what_is_not_a_kernel():
    with pytest.raises(TypeError, match="not a kernel"):
        Script([(lambda crew: None,)])


def test_the_engine_runs_as_plain_python_for_a_debugger(python):
    script = """
        import numpy as np, sureflow as sf
        frame = np.random.default_rng(0).random((12, 17))
        print(np.median(sf.estimate(frame[:, 1:], frame[:, :-1]).vectors[..., 0]))
    """
    assert float(python(script, NUMBA_DISABLE_JIT=1).stdout) == pytest.approx(1, abs=0.1)


def test_the_caller_does_the_work_if_no_thread_can_start(monkeypatch, expected):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "_pool", threads._Pool())
    monkeypatch.setattr(threading.Thread, "start", refuse)
    np.testing.assert_array_equal(mixed(4), expected)
    assert threads._pool.jobs.empty()


def test_thread_count_follows_the_usable_cores_and_the_frame(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {1, 4, 5}, raising=False)
    assert thread_count(None, 10**6) == 3
    assert thread_count(np.int64(8), 10**6) == 8
    assert thread_count(8, 100) == 1


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_a_bad_thread_count_is_refused(count):
    with pytest.raises(sf.InputError, match="threads must be"):
        thread_count(count, 10**6)
