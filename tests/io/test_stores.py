import errno
import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import xarray
import zarr

import sureflow as sf
from sureflow.io import Storage, create_flows
from sureflow.io.stores.record import read_record

FORMATS = ["zarr", "flo", "kitti"]


def make_flow(seed):
    rng = np.random.default_rng(seed)
    covariance = rng.uniform(1e-7, 4, (20, 30, 1, 1)) * np.eye(2)
    vectors, valid = rng.normal(0, 9, (20, 30, 2)), rng.random((20, 30)) > 0.1
    return sf.Flow(vectors, valid=valid, covariance=covariance, cut=seed == 1)


FLOWS = [make_flow(seed) for seed in range(3)]


def write(path, storage=None, flows=FLOWS, **options):
    with create_flows(path, storage, about={"settings": {"step": 2}}, **options) as writer:
        for k, flow in enumerate(flows):
            writer.append(flow, number=2 * k, time=k / 3, interval=1 / 3)
    return path


@pytest.mark.parametrize(("name", "error"), [("zarr", 1 / 512), ("flo", 0), ("kitti", 1 / 128)])
def test_what_is_written_comes_back(tmp_path, name, error):
    stored = sf.open_flows(write(tmp_path / "é #1?::b", Storage(name)))
    assert (len(stored), stored.complete, stored.settings) == (3, True, {"step": 2})
    assert (stored.numbers.tolist(), stored.times.tolist()) == ([0, 2, 4], [0, 1 / 3, 2 / 3])
    assert (stored.intervals.tolist(), stored.cuts.tolist()) == (3 * [1 / 3], [False, True, False])
    for flow, given in zip(stored, FLOWS, strict=True):
        assert np.array_equal(flow.valid, given.valid)
        assert np.abs(flow.vectors - given.vectors)[given.valid].max() <= error
        assert (flow.cut, flow.sigma) == (given.cut, None)
    assert np.array_equal(stored[-1], stored[1:][1])


@pytest.mark.parametrize("name", FORMATS)
def test_what_is_not_known_stays_unknown(tmp_path, name):
    with create_flows(tmp_path, Storage(name)) as writer:
        writer.append(np.zeros((4, 5, 2)))
    stored = sf.open_flows(tmp_path)
    assert (stored.times, stored.intervals, stored.cuts, stored[0].cut) == (None,) * 4
    assert stored[0].valid.all()


def test_plain_zarr_and_xarray_read_pixels_and_seconds(tmp_path):
    path = write(tmp_path / "a.zarr", Storage(sigma=True))
    expected = np.array([np.where(flow.valid[..., None], flow, np.nan) for flow in FLOWS])
    group, data = zarr.open_group(path, mode="r"), xarray.open_zarr(path)
    assert group["vectors"].chunks == (1, 20, 30, 2)
    np.testing.assert_array_equal(group["vectors"], np.rint(expected * 256) / 256)
    np.testing.assert_array_equal(data.vectors.sel(frame=4), group["vectors"][2])
    assert (data.x.values.tolist(), data.y.units) == (list(range(30)), "px")
    assert data.sigma.dims == ("frame", "y", "x")
    assert (data.time.values[1], data.cut.values.tolist()) == (1 / 3, [False, True, False])
    record = {"sureflow_format": 1, "complete": True, "settings": {"step": 2}}
    assert data.attrs == dict(group.attrs) == record


def test_sigma_is_rounded_up_and_invents_no_covariance(tmp_path):
    flow = sf.open_flows(write(tmp_path / "a.zarr", Storage(sigma=True)))[0]
    excess = (pickle.loads(pickle.dumps(flow)).sigma - FLOWS[0].sigma)[flow.valid]
    assert 0 <= excess.min() <= excess.max() <= 1 / 256
    assert flow.covariance is None


@pytest.mark.parametrize(("exact", "small"), [(True, np.float32(1e-4)), (False, 0)])
def test_rounding_is_optional_and_limits_no_range(tmp_path, exact, small):
    path = write(tmp_path / "a.zarr", Storage(exact=exact), [[[[-3e30, 1e-4]]]])
    assert sf.open_flows(path)[0].vectors.tolist() == [[[np.float32(-3e30), small]]]


@pytest.mark.parametrize("old", FORMATS)
@pytest.mark.parametrize("new", ["zarr", "flo"])
def test_a_result_is_replaced_only_on_request_and_leaves_nothing_behind(tmp_path, old, new):
    path = write(tmp_path / "out", Storage(old))
    with pytest.raises(sf.FileError, match="ask to overwrite"):
        create_flows(path, Storage(new))
    write(path, Storage(new), [], overwrite=True)
    assert len(sf.open_flows(path)) == 3
    write(path, Storage(new), FLOWS[:1], overwrite=True)
    fresh = write(tmp_path / "fresh", Storage(new), FLOWS[:1])
    assert {p.relative_to(path) for p in path.rglob("*")} == {
        p.relative_to(fresh) for p in fresh.rglob("*")
    }
    assert sorted(tmp_path.iterdir()) == [fresh, path]
    assert (len(sf.open_flows(path)), sf.open_flows(path).complete) == (1, True)


def test_files_of_others_are_never_replaced(tmp_path):
    zarr.open_group(tmp_path / "theirs.zarr", zarr_format=2)
    (tmp_path / "truth").mkdir()
    sf.write_flow(tmp_path / "truth" / "flow_000000.flo", FLOWS[0])
    (write(tmp_path / "ours") / "notes.txt").write_text("mine")
    for name in ("theirs.zarr", "truth", "ours"):
        with pytest.raises(sf.FileError, match="did not write"):
            create_flows(tmp_path / name, overwrite=True)
    with pytest.raises(sf.FileError, match="not a folder"):
        create_flows(tmp_path / "ours" / "notes.txt", overwrite=True)


@pytest.mark.parametrize("name", FORMATS)
def test_a_killed_writer_leaves_an_incomplete_result(tmp_path, name):
    script = f"""
import os, sys, numpy as np, sureflow as sf
writer = sf.io.create_flows(sys.argv[1], sf.io.Storage({name!r}))
for k in range(5):
    writer.append(np.full((4, 5, 2), k), time=k)
os._exit("numba" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    stored = sf.open_flows(tmp_path)
    assert stored.complete is False
    assert [flow.vectors.mean() for flow in stored] == stored.times.tolist() != []
    if name == "zarr":
        assert xarray.open_zarr(tmp_path).sizes["frame"] == len(stored)


@pytest.mark.parametrize("name", ["zarr", "flo"])
@pytest.mark.parametrize("room", [1, 2, 7, 15, 23, 31, 39])
def test_a_disk_that_fills_at_any_write_leaves_an_incomplete_result(
    tmp_path, monkeypatch, name, room
):
    replace, writes = os.replace, iter(range(room))

    def replace_while_there_is_room(source, target):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(source, target)

    monkeypatch.setattr(os, "replace", replace_while_there_is_room)
    monkeypatch.setattr("sureflow.io.stores.zarr_store.CHECKPOINT", 0)
    with pytest.raises(sf.FileError, match="No space left"):
        write(tmp_path, Storage(name), (np.full((4, 5, 2), k) for k in range(99)))
    stored = sf.open_flows(tmp_path)
    assert stored.complete is False
    assert [flow.vectors.mean() for flow in stored] == list(range(len(stored)))


@pytest.mark.parametrize("chunk", ["vectors/1.0.0.0", "sigma/2.0.0", "frame/0"])
def test_a_lost_chunk_is_not_read_as_unknown_flow(tmp_path, chunk):
    (write(tmp_path, Storage(sigma=True)) / chunk).unlink()
    with pytest.raises(sf.FileError, match=f"{chunk} is missing"):
        list(sf.open_flows(tmp_path))


def test_a_file_managers_own_file_is_no_obstacle(tmp_path):
    (tmp_path / ".DS_Store").touch()
    assert len(sf.open_flows(write(tmp_path, Storage()))) == 3


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "sureflow.json").write_text(json.dumps({"sureflow_format": 2}))
    with pytest.raises(sf.FileError, match="upgrade sureflow"):
        sf.open_flows(tmp_path)


def test_any_folder_of_flow_files_opens(tmp_path):
    with pytest.raises(sf.FileError, match="neither"):
        sf.open_flows(tmp_path)
    for number in (10, 9):
        sf.write_flow(tmp_path / f"{number}.flo", np.full((2, 2, 2), number))
    stored = sf.open_flows(tmp_path)
    assert [flow.vectors.mean() for flow in stored] == [9, 10]
    assert (stored.complete, stored.times) == (None, None)


@pytest.mark.parametrize("name", [*FORMATS, "foreign"])
def test_a_store_can_be_pickled_and_read_from_anywhere(tmp_path, monkeypatch, name):
    write(tmp_path / "run", Storage(name.replace("foreign", "flo")))
    if name == "foreign":
        (tmp_path / "run/sureflow.json").unlink()
    monkeypatch.chdir(tmp_path)
    stored = sf.open_flows("run")
    expected, pickled = np.array(stored), pickle.dumps(stored)
    monkeypatch.chdir(tmp_path / "run")
    assert np.array_equal(pickle.loads(pickled), expected)


def edit_table(folder, edit):
    lines = (write(folder, Storage("flo")) / "frames.csv").read_text().splitlines()
    (folder / "frames.csv").write_bytes(edit(lines).encode())
    return folder


@pytest.mark.parametrize(
    "edit",
    [
        "\n".join,
        lambda lines: "\ufeff" + "\r\n".join([*lines, "", ",,,,", ""]),
        lambda lines: "\r".join(lines),
        lambda lines: "\n".join([lines[0], *lines[:0:-1]]),
        lambda lines: "\n".join(lines).replace(",", ";").replace(";0.", ";0,"),
        lambda lines: "\n".join('"' + line.replace(",", '","') + '"' for line in lines),
        lambda lines: "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in lines),
    ],
)
def test_a_table_that_an_editor_saved_again_reads_the_same(tmp_path, edit):
    stored = sf.open_flows(edit_table(tmp_path, edit))
    assert (stored.numbers.tolist(), stored.times.tolist()) == ([0, 2, 4], [0, 1 / 3, 2 / 3])
    assert [flow.cut for flow in stored] == [False, True, False]
    assert np.array_equal(stored[2].valid, FLOWS[2].valid)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda lines: "\n".join(lines[:-1]), "no row for flow_000004.flo"),
        (lambda lines: "\n".join(lines[1:]), "no column 'file'"),
        (lambda lines: "", "no column 'file'"),
        (lambda lines: "\n".join([*lines, lines[1]]), "two rows for flow_000000.flo"),
        (lambda lines: "\n".join(lines).replace("flo,2,", "flo,4,"), "not the flow from frame 4"),
    ],
)
def test_a_table_that_no_longer_fits_its_files_is_refused(tmp_path, edit, cause):
    with pytest.raises(sf.FileError, match=cause):
        sf.open_flows(edit_table(tmp_path, edit))


def test_flows_keep_the_order_in_which_they_were_written(tmp_path):
    with create_flows(tmp_path, Storage("flo")) as writer:
        for number in (5, 3, 4):
            writer.append(FLOWS[0], number=number)
    assert sf.open_flows(tmp_path).numbers.tolist() == [5, 3, 4]


@pytest.mark.parametrize("name", ["zarr", "flo"])
def test_one_whole_result_exists_at_every_step_of_replacing(tmp_path, monkeypatch, name):
    path, wholes = write(tmp_path / "out", Storage(name)), []

    def watched(action):
        def act(*arguments, **options):
            action(*arguments, **options)
            records = {each: read_record(each) or {} for each in tmp_path.iterdir()}
            whole = [sf.open_flows(each) for each in records if records[each].get("complete")]
            for each in tmp_path.glob("*/.zmetadata"):
                repeated = json.loads(each.read_bytes())["metadata"][".zattrs"]
                assert repeated["complete"] or not records[each.parent].get("complete")
            wholes.append([len(list(flows)) for flows in whole])

        return act

    for action in ("replace", "link", "unlink"):
        monkeypatch.setattr(os, action, watched(getattr(os, action)))
    write(path, Storage(name), FLOWS[:2], overwrite=True)
    assert (wholes[0], wholes[-1]) == ([3], [2])
    assert all(wholes)
