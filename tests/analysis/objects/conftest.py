import numpy as np
import pytest

import sureflow as sf
from sureflow.synthetic import moving_texture


class Studio:
    """Grey frames of 96x256, in which textured boxes slide over a road by whole pixels."""

    shape = (96, 256)

    def __init__(self):
        self.land = self.texture((200, 640), 0, 110, 20)
        self.road = self.land[:96, :256]
        self.light, self.dark = (
            self.texture((24, 48), 1, 190, 25),
            self.texture((24, 48), 2, 50, 15),
        )

    @staticmethod
    def texture(shape, seed, mean, deviation):
        grey = moving_texture(shape, seed=seed).frame(0).astype(float)
        return mean + (grey - grey.mean()) * deviation / grey.std()

    def paint(self, *things, ground=None):
        """Each thing is its pixels, then the x and y of its top left."""
        light = np.array(self.road if ground is None else ground)
        for pixels, x, y in things:
            rows, columns = np.indices(pixels.shape) + np.reshape((y, x), (2, 1, 1))
            shown = (columns >= 0) & (columns < light.shape[1]) & (rows < light.shape[0])
            light[rows[shown], columns[shown]] = pixels[shown]
        return light

    @staticmethod
    def film(lights):
        noises = np.random.default_rng(0)
        return [np.uint8(np.clip(noises.normal(light, 1.5), 0, 255)) for light in lights]

    def drive(self, places, ground=None):
        """The light car at each x in turn."""
        return self.film(self.paint((self.light, x, 36), ground=ground) for x in places)

    @staticmethod
    def watch(frames, **options):
        tracker = sf.ObjectTracker(**options)
        return [tracker.update(frame) for frame in frames]

    def lives(self, frames, **options):
        """Each id's objects, by frame."""
        lives = {}
        for k, scene in enumerate(self.watch(frames, **options)):
            for each in scene.objects:
                lives.setdefault(each.id, {})[k] = each
        return list(lives.values())

    @staticmethod
    def speeds(life):
        """Those that are known."""
        speeds = np.array([each.velocity.speed for each in life.values()])
        return speeds[np.isfinite(speeds)]


@pytest.fixture(scope="session")
def studio():
    return Studio()
