import numpy as np
import pytest

from sureflow.engine.layout import CELL_PLANES, MARGIN, new_grid
from sureflow.imaging.level import BORDER, new_level


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def level_of():
    """A level that holds (2, H, W) grey frames."""

    def build(frames):
        level = new_level(*frames.shape[1:])
        right = level.pixels.shape[2] - BORDER - level.width
        level.pixels[:] = np.pad(frames, ((0, 0), (BORDER, BORDER), (BORDER, right)), "edge")
        return level

    return build


@pytest.fixture(scope="session")
def grid_of():
    """A grid with some planes set from (rows, columns, count) arrays, and NaN in all others."""

    def build(shape, planes, step=4, sides=1):
        grid = new_grid(new_level(shape[0] * step, shape[1] * step), step, CELL_PLANES, sides)
        grid.planes[:] = np.nan
        margins = (0, 0), (0, 0), (MARGIN, grid.planes.shape[3] - MARGIN - grid.columns)
        for first, values in planes.items():
            rows = np.atleast_3d(values).transpose(0, 2, 1)
            grid.planes[:, :, first : first + rows.shape[1]] = np.pad(rows, margins, "edge")
        return grid

    return build
