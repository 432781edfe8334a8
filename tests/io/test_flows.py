import io
import struct
import zipfile
import zlib

import cv2
import h5py
import numpy as np
import pytest
from PIL import Image

import sureflow as sf

SUFFIXES = [".flo", ".png", ".pfm", ".flo5", ".npy", ".npz"]
VECTORS = np.arange(-12, 12, dtype=np.float32).reshape(3, 4, 2) / 4


def refused(path, cause):
    with pytest.raises(sf.FileError, match=cause) as caught:
        sf.read_flow(path)
    return path.name in str(caught.value) and "\n" not in str(caught.value)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_vectors_and_unknowns_survive_a_round_trip(tmp_path, suffix, seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, 1 + 9 * seed, 2, endpoint=True))
    flow = sf.Flow(rng.uniform(-511, 511, (*shape, 2)), valid=rng.random(shape) >= seed / 3)
    path = tmp_path / f"поток 流{suffix.upper()}"
    sf.write_flow(path, flow)
    back = sf.read_flow(path)
    assert np.array_equal(back.valid, flow.valid)
    assert (
        np.abs(back.vectors - flow.vectors)[flow.valid].max(initial=0) <= (suffix == ".png") / 128
    )
    assert back.vectors.flags.c_contiguous
    assert back.covariance is None
    assert list(tmp_path.iterdir()) == [path]


def test_npz_keeps_every_field(tmp_path):
    rng = np.random.default_rng(0)
    marks = {name: rng.random((3, 4)) < 0.5 for name in ("valid", "boundaries", "occluded")}
    flow = sf.Flow(VECTORS, covariance=rng.random((3, 4, 2, 2)), **marks)
    sf.write_flow(tmp_path / "a.npz", flow)
    np.testing.assert_equal(sf.read_flow(tmp_path / "a.npz").fields(), flow.fields())


def test_flo_agrees_with_opencv(tmp_path):
    cv2.writeOpticalFlow(str(tmp_path / "theirs.flo"), VECTORS)
    sf.write_flow(tmp_path / "ours.flo", VECTORS)
    assert (tmp_path / "ours.flo").read_bytes() == (tmp_path / "theirs.flo").read_bytes()


def test_kitti_is_laid_out_as_the_devkit_says(tmp_path):
    sf.write_flow(tmp_path / "a.png", [[(1, -2), (-512, 511.984375), (np.nan, 0)]])
    rgb = cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED)[..., ::-1]
    assert rgb.tolist() == [[[32832, 32640, 1], [0, 65535, 1], [0, 0, 0]]]


def test_pfm_agrees_with_opencv(tmp_path):
    sf.write_flow(tmp_path / "a.pfm", VECTORS)
    bgr = cv2.imread(str(tmp_path / "a.pfm"), cv2.IMREAD_UNCHANGED)
    assert np.array_equal(bgr[..., :0:-1], VECTORS)


@pytest.mark.parametrize(
    ("header", "dtype"),
    [(b"PF\n4 3\n2.5\n", ">f4"), (b"PF\r\n4 3\r\n-1\r\n", "<f4"), (b"PF 4 3 -1e0 ", "<f4")],
)
def test_pfm_headers_as_others_write_them(tmp_path, header, dtype):
    channels = np.dstack([VECTORS, np.ones((3, 4))])[::-1]
    (tmp_path / "a.pfm").write_bytes(header + channels.astype(dtype).tobytes())
    assert np.array_equal(sf.read_flow(tmp_path / "a.pfm"), VECTORS)


def test_flo5_in_half_precision(tmp_path):
    with h5py.File(tmp_path / "a.flo5", "w") as store:
        store["flow"] = VECTORS.astype(np.float16)
    assert np.array_equal(sf.read_flow(tmp_path / "a.flo5"), VECTORS)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_large_still_flow_is_not_taken_for_a_truncated_one(tmp_path, suffix):
    sf.write_flow(tmp_path / f"a{suffix}", np.zeros((400, 500, 2)))
    assert sf.read_flow(tmp_path / f"a{suffix}").shape == (400, 500)


def test_flo5_without_h5py_names_the_extra(monkeypatch):
    monkeypatch.setattr("sureflow._runtime.extras.find_spec", lambda name: None)
    with pytest.raises(sf.FileError, match=r"pip install .*\[flo5\]"):
        sf.read_flow("a.flo5")


@pytest.mark.parametrize(
    ("name", "vectors"),
    [
        ("a.png", [[(512, 0)]]),
        ("a.png", [[(0, -513)]]),
        ("a.flo", [[(2e9, 0)]]),
        ("a.flo", np.zeros((1, 100_000, 2))),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_the_old_file_kept(tmp_path, name, vectors):
    (path := tmp_path / name).write_bytes(b"old")
    with pytest.raises(sf.FileError, match=f"{name}: the format holds"):
        sf.write_flow(path, vectors)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_truncation_is_refused_by_name(tmp_path, suffix):
    sf.write_flow(path := tmp_path / f"a{suffix}", VECTORS)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 4, max(1, len(whole) // 40)):
        path.write_bytes(whole[:length])
        assert refused(path, "cannot read")


def png_promising(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + chunk + struct.pack(">I", zlib.crc32(chunk)) + b"IEND"


def npz_promising(shape):
    np.savez(buffer := io.BytesIO(), sureflow_format=1)
    with zipfile.ZipFile(buffer, "a") as archive, archive.open("vectors.npy", "w") as member:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(member, header)
    return buffer.getvalue()


def flo5_promising(shape):
    with h5py.File(buffer := io.BytesIO(), "w") as store:
        store.create_dataset("flow", shape, "f4", chunks=True)
    return buffer.getvalue()


@pytest.mark.parametrize(("side", "cause"), [(16_000, "truncated"), (17_000, "over the limit")])
def test_a_header_that_promises_too_much_is_refused(tmp_path, side, cause):
    contents = {
        "a.flo": b"PIEH" + struct.pack("<ii", side, side),
        "a.pfm": b"PF\n%d %d\n-1\n" % (side, side),
        "a.png": png_promising(side, side),
        "a.npz": npz_promising((side, side, 2)),
        "a.flo5": flo5_promising((side, side, 2)),
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        assert refused(tmp_path / name, cause)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.flo", b"version https://git-lfs", "not a .flo file"),
        ("a.flo", b"PIEH" + struct.pack("<ii", -1, -1) + bytes(8), "impossible size"),
        ("a.flo", b"PIEH" + struct.pack("<ii", 1, 1) + bytes(16), "holds 16 bytes"),
        ("a.pfm", b"Pf\n1 1\n-1\n" + bytes(4), "one channel"),
        ("a.txt", b"1 2", "must end in one of .flo"),
    ],
)
def test_a_file_that_is_something_else_is_refused(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert refused(tmp_path / name, cause)


def test_a_picture_or_swapped_channels_are_not_read_as_kitti(tmp_path):
    Image.new("RGB", (4, 3)).save(path := tmp_path / "a.png")
    assert refused(path, "a picture, not KITTI")
    cv2.imwrite(str(path), np.full((3, 4, 3), (32768, 32768, 1), np.uint16))
    assert refused(path, "swapped")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"flow": VECTORS}, "sureflow did not write it"),
        ({"sureflow_format": 2, "vectors": VECTORS}, "format version 2"),
        ({"sureflow_format": 1, "vectors": VECTORS.astype(object)}, "holds object"),
        ({"sureflow_format": 1, "vectors": VECTORS, "occluded": [True]}, "occluded must have"),
    ],
)
def test_foreign_newer_and_pickled_npz_are_refused(tmp_path, entries, cause):
    np.savez(tmp_path / "a.npz", **entries)
    assert refused(tmp_path / "a.npz", cause)


@pytest.mark.parametrize("scale", [b"0", b"-nan"])
def test_a_pfm_without_a_byte_order_is_refused(tmp_path, scale):
    (tmp_path / "a.pfm").write_bytes(b"PF\n1 1\n%b\n" % scale + bytes(12))
    with pytest.raises(sf.FileError, match="no byte order"):
        sf.read_flow(tmp_path / "a.pfm")


@pytest.mark.parametrize(
    "stored", [VECTORS.astype(">f8"), VECTORS.transpose(2, 0, 1), VECTORS.transpose(2, 0, 1)[None]]
)
def test_npy_flow_may_be_laid_out_as_pytorch_has_it(tmp_path, stored):
    np.save(tmp_path / "a.npy", stored)
    assert np.array_equal(sf.read_flow(tmp_path / "a.npy").vectors, VECTORS)


def test_an_npy_of_another_shape_is_not_flow(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([VECTORS, VECTORS]))
    assert refused(tmp_path / "a.npy", r"flow is \(H, W, 2\)")
