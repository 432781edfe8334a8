import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sureflow as sf
from sureflow import threads
from sureflow.jit import kernel
from sureflow.threads import alone, band_rows, bands_of, member, run, thread_count


@kernel
def mix(crew, rows, phases):
    """Each phase reads all that the one before it wrote, so a band that starts early shows."""
    for phase in range(phases):
        source, target = rows[phase % 2], rows[1 - phase % 2]
        for band in bands_of(crew, len(source), 3):
            for y in band_rows(band, len(source), 3):
                target[y] += (source.sum() + y) % 1009


@kernel
def fail_in_a_band(crew):
    for _ in bands_of(crew, 1, 1):
        raise ValueError("in a band")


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
    meeting, members = threading.Barrier(4, timeout=60), []

    def meet(crew):
        members.append(member.py_func(crew))
        meeting.wait()

    run([(meet,)], 4)
    assert sorted(members) == [0, 1, 2, 3]


def test_a_late_thread_holds_nobody_up_and_writes_nothing(expected):
    rows, released, ended = np.zeros((2, 100), np.int64), threading.Event(), threading.Event()

    def on_helper(crew, action):
        if member.py_func(crew):
            action()

    run([(on_helper, released.wait), (mix, rows, 600), (on_helper, ended.set)], 2)
    np.testing.assert_array_equal(rows, expected)
    released.set()
    assert ended.wait(60)
    np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("guilty", [0, 1])
def test_a_band_that_fails_hangs_nothing(expected, guilty):
    failed = threading.Event()

    def step(crew):
        if member.py_func(crew) != guilty:
            failed.wait(60)
        try:
            fail_in_a_band(crew)
        finally:
            failed.set()

    with pytest.raises(ValueError, match="in a band"):
        run([(step,), (mix, np.zeros((2, 100), np.int64), 2)], 2)
    np.testing.assert_array_equal(mixed(2), expected)


def test_ctrl_c_hangs_nothing(expected):
    def interrupt(crew):
        if not member.py_func(crew):
            raise KeyboardInterrupt

    step = mix, np.zeros((2, 100), np.int64), 200
    with pytest.raises(KeyboardInterrupt):
        run([step, (interrupt,), step], 3)
    np.testing.assert_array_equal(mixed(3), expected)


def test_steps_that_run_alone_keep_their_turn(expected):
    rows = np.zeros((2, 100), np.int64)
    step = mix, rows, 200
    run([step, (alone, [step]), step], 3)
    np.testing.assert_array_equal(rows, expected)


def test_ctrl_c_before_the_caller_joins_in_leaves_no_thread_waiting(monkeypatch):
    start, ended = threads._pool.start, threading.Event()

    def start_then_interrupt(jobs):
        start(jobs)
        raise KeyboardInterrupt

    monkeypatch.setattr(threads._pool, "start", start_then_interrupt)
    step = mix, np.zeros((2, 100), np.int64), 2
    with pytest.raises(KeyboardInterrupt):
        run([(alone, [step]), step, (lambda crew: ended.set(),)], 2)
    assert ended.wait(20)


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
