import numpy as np
import pytest

import sureflow as sf
from sureflow.synthetic import (
    Layer,
    LayeredScene,
    Rectangle,
    Sensor,
    Texture,
    fractal,
    moving_texture,
    pose,
    steady,
)
from sureflow.synthetic.surveys import WALKER, park

SHAKES = np.random.default_rng(0).normal(0, 1.5, (65, 2))


def watch(frames, **options):
    tracker = sf.ObjectTracker(**options)
    return [tracker.update(frame) for frame in frames]


def street(*walks):
    rng = np.random.default_rng(0)
    people = [Layer(Texture(fractal(rng), 0.3), walk, Rectangle(20, 30)) for walk in walks]
    return LayeredScene((96, 192), [Layer(Texture(fractal(rng)), steady()), *people], Sensor(1))


@pytest.fixture(scope="module")
def frames():
    scene = street(steady((40, 48), (3, 0)))
    return np.array([scene.frame(k) for k in range(10)])


def test_a_small_slow_walker_is_kept_and_foliage_is_dropped():
    scene = park()
    seen = watch(scene.frame(k) for k in range(70))
    assert not any(each.mask[:80].any() for each in seen)
    assert all([walker.id for walker in each.objects] == [1] for each in seen[45:])
    speeds = [each.objects[0].velocity.speed for each in seen[45:]]
    assert np.median(speeds) == pytest.approx(0.6, rel=0.05)


@pytest.mark.parametrize(
    "camera", [steady(velocity=(-0.5, 0.1)), lambda time: pose(*SHAKES[round(time)])]
)
def test_a_small_slow_walker_is_kept_before_a_moving_camera(camera):
    scene = park(camera=camera, seed=13)
    seen = watch(scene.frame(k) for k in range(65))
    assert all([walker.id for walker in each.objects] == [1] for each in seen[50:])


@pytest.mark.parametrize(
    "camera", [steady(), steady(velocity=(-2, 0.3)), lambda time: pose(*SHAKES[round(time)])]
)
def test_any_camera(camera):
    scene = park((2.5, -0.4), 24, camera=camera)
    last = watch(scene.frame(k) for k in range(16))[-1]
    (walker,), truth = last.objects, scene.labels(15) == WALKER
    assert (last.mask & truth).sum() / (last.mask | truth).sum() > 0.75
    assert walker.area == last.mask.sum() == (last.labels == walker.id).sum()
    assert walker.centre == pytest.approx(np.argwhere(truth).mean(axis=0)[::-1], abs=2)
    assert walker.box[2:] == pytest.approx((24, 24), abs=6)
    assert (walker.velocity.u, walker.velocity.v) == pytest.approx((2.5, -0.4), abs=0.1)
    assert 0 < walker.velocity.u_margin < 0.2


def test_ids_survive_a_crossing():
    scene = street(steady((30, 44), (3, 0)), steady((160, 52), (-3, 0)))
    seen = watch(scene.frame(k) for k in range(42))
    before, after = ({each.id: each.velocity.u > 0 for each in seen[k].objects} for k in (10, 41))
    assert before == after
    assert sorted(before.values()) == [False, True]


def test_a_walker_may_turn_back():
    scene = street(lambda time: pose(120 - 3 * abs(time - 20), 48))
    seen = watch(scene.frame(k) for k in range(40))
    assert all([walker.id for walker in each.objects] == [1] for each in seen[8:])


def test_nothing_moves_in_a_pan_or_on_a_blank_wall():
    pan = moving_texture(velocity=(3, 1), zoom=1.004, noise=2)
    blank = np.random.default_rng(0).normal(128, 2, (25, 64, 64))
    for frames in ([pan.frame(k) for k in range(25)], blank, np.zeros((3, 5, 3))):
        assert not any(each.objects or each.mask.any() for each in watch(frames))


def test_a_cut_ends_every_object(frames):
    other = np.dstack(3 * [moving_texture((96, 192), seed=5).frame(0)])
    seen = watch([*frames, other, *frames])
    assert [[each.id for each in seen[k].objects] for k in (9, 10, -1)] == [[1], [], [2]]


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f[..., 1],
        lambda f: f * np.uint16(16) + 100,
        lambda f: f / np.float32(255),
        lambda f: f // 8,
        lambda f: f * -1e300,
    ],
)
def test_any_kind_of_frame(frames, change):
    (walker,) = watch(change(frames))[-1].objects
    assert walker.velocity.u == pytest.approx(3, rel=0.03)


def test_a_flash_does_not_blind_it(studio):
    frames = np.float32(studio.drive(range(0, 60, 3)))
    frames[3] *= 1e6
    (car,) = watch(frames)[-1].objects
    assert car.velocity.u == pytest.approx(3, rel=0.03)


def test_a_reused_buffer_and_more_threads_change_nothing(frames):
    frames = frames.repeat(2, axis=1).repeat(2, axis=2)
    tracker, buffer = sf.ObjectTracker(threads=2), np.empty_like(frames[0])
    for k, frame in enumerate(frames):
        buffer[:] = frame
        last = tracker.update(buffer, k / 4)
    assert last.objects == watch(frames, threads=1)[-1].objects != ()
    assert last.interval == 0.25


def test_masked_pixels_hold_no_object(frames):
    mask = np.ones(frames.shape[1:3], bool)
    mask[:45] = False
    last = watch(frames, mask=mask)[-1]
    assert last.objects
    assert not last.mask[:45].any()


def test_a_change_of_size_is_refused(frames):
    with pytest.raises(sf.InputError, match="changed shape"):
        watch([frames[0], frames[1, :50]])


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (70, 2), (9, 13), (37, 66)])
def test_any_size_with_any_holes(shape):
    rng = np.random.default_rng(0)
    wide = rng.random((shape[0], shape[1] + 20))
    frames = np.array([wide[:, 2 * k : 2 * k + shape[1]] for k in range(8)])
    frames[3][rng.random(shape) < 0.3] = frames[4, :, ::2] = frames[5, :, 1::2] = np.nan
    assert all(each.labels.shape == shape and not each.objects for each in watch(frames))


def test_nothing_that_a_frame_holds_compiles_after_the_first_flow(python):
    python("""
        import gc, numpy as np, sureflow as sf
        from numba.core.dispatcher import Dispatcher
        from sureflow.synthetic import park, random_scene

        def loaded():
            kernels = [each for each in gc.get_objects() if isinstance(each, Dispatcher)]
            ours = (each for each in kernels if "objects" in each.py_func.__module__)
            return {(each, n) for each in ours for n in range(len(each.signatures))}

        tracker, calm = sf.ObjectTracker(), park((0, 0))
        tracker.update(calm.frame(0)), tracker.update(calm.frame(1))
        before = loaded()
        for scene in (park((4, 0), 24), random_scene(2, (128, 192), "driving")):
            for k in range(8):
                tracker.update(np.broadcast_to(np.atleast_3d(scene.frame(k)), (128, 192, 3)))
        assert loaded() == before, loaded() - before
    """)
