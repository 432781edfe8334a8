import numpy as np
import pytest

import sureflow as sf
from sureflow.synthetic import dot_square
from sureflow.synthetic.surveys import TREE, WALKER, park


def test_a_sway_cancels_and_a_slow_walk_adds_up():
    scene, potential = park(), sf.MotionPotential()
    for k in range(60):
        found = potential.update(scene.truth(k))
    labels = scene.labels(59)
    assert np.median(found[labels == WALKER]) == pytest.approx(30 * (1 - 0.98**60), rel=0.1)
    assert np.percentile(found[labels == TREE], 95) < 8


def test_the_camera_adds_no_potential():
    flow = dot_square(velocity=(3, 0), background=(1, 0)).truth(0)
    found = sf.MotionPotential().update(flow, sf.camera_motion(flow).vectors)
    assert np.unique(found.round(2)).tolist() == [0, 2]


def test_a_cut_starts_the_sums_again_and_another_shape_is_refused():
    potential, step = sf.MotionPotential(memory=10), np.full((5, 20, 2), (0.3, 0.4)) / 100
    potential.update(step)
    assert potential.update(step) == pytest.approx(0.005 * 1.9)
    assert potential.path == pytest.approx(0.005 * 1.9)
    assert not potential.update(sf.Flow(step, cut=True)).any()
    with pytest.raises(sf.InputError, match="differ in shape"):
        potential.update(step[1:])
