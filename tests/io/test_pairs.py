from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sureflow as sf
from sureflow.io import find_pairs

SHARED_PAIRS = Path(__file__).parents[3] / "shared" / "data" / "pairs"


def touch(folder, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names.split():
        (folder / name).touch()


def test_pairs_are_found_at_any_depth_among_stray_files(tmp_path):
    touch(tmp_path / "b" / "run", "frame_9.png frame_10.png frame_11.png flow_9.flo flow_10.pfm")
    touch(tmp_path / "a", "FRAME_000.TIF frame_001.tif flow_000.png occ_000.png")
    touch(tmp_path / "a", "._frame_000.tif frame_000.xmp Thumbs.db flow_notes.png")
    found = [(p.name, p.second.name, p.occluded is not None) for p in find_pairs(tmp_path)]
    assert found == [
        ("a", "frame_001.tif", True),
        ("b/run/flow_9", "frame_10.png", False),
        ("b/run/flow_10", "frame_11.png", False),
    ]
    assert [pair.name for pair in find_pairs(tmp_path / "a")] == ["a"]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("frame_000.png frame_001.png", "no pairs"),
        ("frame_000.png flow_000.flo", "no frame 1"),
        ("frame_000.png frame_001.png flow_000.flo flow_000.png", "keep one"),
    ],
)
def test_incomplete_and_ambiguous_folders_are_refused(tmp_path, names, cause):
    touch(tmp_path, names)
    with pytest.raises(sf.FileError, match=cause):
        find_pairs(tmp_path)


def test_a_pair_is_read_with_its_occlusion_and_checked_for_size(tmp_path):
    for name in ("frame_0.png", "frame_1.png", "occ_0.png"):
        Image.fromarray(np.eye(3, 4, dtype=np.uint8) * 255).save(tmp_path / name)
    sf.write_flow(tmp_path / "flow_0.flo", np.ones((3, 4, 2)))
    (files,) = find_pairs(tmp_path)
    assert np.array_equal(files.read().truth.occluded, np.eye(3, 4))
    sf.write_flow(tmp_path / "flow_0.flo", np.ones((6, 8, 2)))
    with pytest.raises(sf.FileError, match=r"flow_0\.flo is 8x6, but .*frame_0\.png is 4x3"):
        files.read()


@pytest.mark.skipif(not SHARED_PAIRS.exists(), reason="needs ../shared")
@pytest.mark.parametrize("group", ["kitti", "middlebury", "piv", "sintel"])
def test_published_pairs_are_read(group):
    pair = find_pairs(SHARED_PAIRS / group)[0].read()
    assert pair.truth.valid.all() == (group in ("piv", "sintel"))
    assert 1 < np.abs(pair.truth.vectors).max() < 300
