"""The whole list of kernels: what it may depend on, and what it compiles to."""

import platform
import re

import numba
import numpy as np
import pytest
from numba.core import config

import sureflow as sf
from sureflow._runtime.memory import release
from sureflow._runtime.threads import run, unrolled
from sureflow.engine.layout import FLOW
from sureflow.engine.plan import Workspace
from sureflow.engine.presets import PRESETS
from sureflow.engine.uncertainty.supply import finish
from sureflow.engine.weights import fitted_weights
from sureflow.frames import as_pair
from sureflow.synthetic import dot_square

SCENE = dot_square((101, 139), (5, -3), background=(-1, 0.5), noise=2)
FRAMES = SCENE.frame(0), SCENE.frame(1)


def planned(preset, mask=None, threads=1):
    """A new workspace, its steps, and the vectors that they will write."""
    pair, vectors = as_pair(*FRAMES, mask), np.empty((*SCENE.shape, 2), np.float32)
    workspace = Workspace(pair.shape, PRESETS[preset], threads, mask is not None, fitted_weights())
    return workspace, list(unrolled(workspace.steps(pair, vectors))), vectors


def solved(preset, mask, threads=1):
    workspace, steps, vectors = planned(preset, mask, threads)
    flow = finish(workspace, steps, vectors, as_pair(*FRAMES, mask))
    return sf.Flow(vectors, **flow.fields())


@pytest.fixture(params=["whole", "masked"])
def mask(request):
    return None if request.param == "whole" else np.indices(SCENE.shape).sum(axis=0) % 70 > 9


@pytest.mark.parametrize(
    "rubbish",
    [[0xFF], [0x7E], np.random.default_rng(0).integers(0, 256, 9973)],
    ids=["nan", "huge", "random"],
)
def test_fresh_memory_has_no_say(monkeypatch, assert_same_flow, preset, mask, rubbish):
    expected = solved(preset, mask)

    def soiled(shape, dtype=float):
        array = np.zeros(shape, dtype)
        raw = array.reshape(-1).view(np.uint8)
        raw[:] = np.tile(np.uint8(rubbish), raw.size // len(rubbish) + 1)[: raw.size]
        return array

    release()
    monkeypatch.setattr(np, "empty", soiled)
    assert_same_flow(solved(preset, mask), expected)


@pytest.mark.parametrize("threads", [2, 3, 7])
def test_threads_have_no_say(assert_same_flow, preset, mask, threads):
    assert_same_flow(solved(preset, mask, threads), solved(preset, mask))


@pytest.mark.parametrize("wild", [np.nan, np.inf, -1e30, 3e9, -40_000])
def test_no_vector_can_reach_an_index(rng, preset, wild):
    """Spoil the flow before every stage. With bounds checks on, any stray access raises."""
    workspace, steps, vectors = planned(preset, np.eye(*SCENE.shape) == 0)
    for step in steps:
        for grid in (*workspace.grids.values(), workspace.nodes):
            flow = grid.read(FLOW, 2)
            flow[rng.random(flow.shape) < 0.2] = wild
        run([step], 1)
    assert not (np.abs(vectors) < 100).all()


def test_each_kernel_has_one_signature():
    """Another would compile for seconds in the middle of a user's run."""
    steps = [step for name in PRESETS for step in planned(name, np.eye(*SCENE.shape) == 0)[1]]
    kernels = {step[0] for step in steps}
    assert len({(step[0], *map(numba.typeof, step[1:])) for step in steps}) == len(kernels)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64") or bool(config.BOUNDSCHECK or config.CPU_NAME),
    reason="reads the x86 assembly of an ordinary build",
)
@pytest.mark.parametrize(
    ("name", "instruction"),
    [
        ("halve", "paddw"),
        ("describe", "p(min|max)sw"),
        ("search", "psadbw"),
        ("measure", "pmaddwd|pdpwssd"),
        ("tie", "maxps"),
        ("propagate", "divps"),
        ("relax", "divps"),
        ("expand", "subps"),
    ],
)
def test_hot_loops_are_vectorised(name, instruction):
    steps = planned("balanced")[1]
    function, *arguments = next(step for step in steps if step[0].__name__ == name)
    fresh = numba.jit(**function.targetoptions)(function.py_func)  # cached code has no assembly
    crew = (np.zeros(2, np.int64),) * 2
    fresh.compile(tuple(map(numba.typeof, (crew, *arguments))))
    (assembly,) = fresh.inspect_asm().values()
    assert re.search(instruction, assembly)
    packed, scalar = (len(re.findall(rf"(add|sub|mul|div)\d*{k}s\s", assembly)) for k in "ps")
    assert scalar <= packed / 4
