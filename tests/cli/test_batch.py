import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile

import sureflow as sf
from sureflow.video.batch.cluster import local_client


@pytest.fixture(autouse=True)
def videos(folder, clip, write_video):
    for name in ("a", "b"):
        (folder / "in" / name).mkdir(parents=True)
    write_video(Path("in/a/clip.mp4"), clip)
    write_video(Path("in/a/clip.avi"), clip[:5], "mpeg4")
    write_video(Path("in/b/clip.mp4"), clip[:7])
    for stray in ("notes.txt", "._clip.mp4"):
        Path("in/a", stray).write_text("stray")


@pytest.fixture(scope="module")
def client():
    with local_client(2) as client:
        yield client


@pytest.fixture
def batch(run, client):
    """Run a batch on the cluster that the tests share."""
    return lambda options="": run(f"batch in out --scheduler {client.scheduler.address} {options}")


def statuses():
    videos = json.loads(Path("out/sureflow-batch.json").read_text())["videos"]
    return {name: video["status"] for name, video in videos.items()}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_each_video_has_its_own_result_and_status(run, batch, clip, write_video, cut_off):
    Path("in/broken.mp4").write_text("not a video")
    cut_off(write_video(Path("in/short.mkv"), clip, g="1"))
    outcome = batch()
    assert (outcome.status, outcome.out.split(";")[0]) == (1, "3 ok, 1 partial, 1 failed")
    assert "failed: broken.mp4: " in outcome.err
    good = {"a/clip.avi": 4, "a/clip.mp4": 11, "b/clip.mp4": 6}
    bad = {"broken.mp4": "failed", "short.mkv": "partial"}
    assert statuses() == dict.fromkeys(good, "ok") | bad
    assert {name: len(sf.open_flows(f"out/{name}.zarr")) for name in good} == good
    assert sf.open_flows("out/short.mkv.zarr").complete is False
    run("flow in/a/clip.mp4 -o alone.zarr")
    assert np.array_equal(sf.open_flows("out/a/clip.mp4.zarr"), sf.open_flows("alone.zarr"))


def test_a_second_run_does_only_what_is_new_or_changed(batch, clip, write_video):
    assert batch("--format flo").status == 0
    kept = Path("out/a/clip.mp4.flows/flow_000000.flo")
    os.utime(kept, (1, 1))
    write_video(Path("in/b/clip.mp4"), clip[:3])
    write_video(Path("in/new.mov"), clip[:4])
    assert batch("--format flo").out.startswith("4 ok")
    assert "20 flows: " in batch("--format flo").err
    assert kept.stat().st_mtime == 1
    assert [len(sf.open_flows(f"out/{n}.flows")) for n in ("b/clip.mp4", "new.mov")] == [2, 3]


def test_a_result_from_before_an_option_existed_has_its_default(batch):
    batch("--match *.avi")
    report = Path("out/sureflow-batch.json")
    record = json.loads(report.read_text())
    del record["settings"]["pairs"]
    report.write_text(json.dumps(record))
    assert "made with pairs False, not True" in batch("--pairs").err
    assert batch("--match *.avi").status == 0


def test_settings_are_never_mixed(batch):
    assert batch("--match *.AVI").out.startswith("1 ok")
    before = contents("out")
    assert "made with preset balanced, not fast" in batch("--match *.mp4 --preset fast").err
    assert contents("out") == before
    Path("out/sureflow-batch.json").unlink()
    assert "clip.avi.zarr was made with step 1, not 2" in batch("--step 2").err


def test_a_killed_worker_and_the_number_of_workers_leave_no_trace(
    run, batch, client, clip, write_video
):
    write_video(Path("in/long.mp4"), 20 * list(clip), preset="ultrafast")
    workers = client.run(os.getpid)

    def kill_mid_run():
        while not Path("out/long.mp4.zarr/vectors/5.0.0.0").exists():
            assert not running.done()
            time.sleep(0.005)
        busy = client.run(lambda dask_worker: len(dask_worker.state.executing))
        for address in filter(busy.get, workers):
            psutil.Process(workers[address]).kill()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(batch)
        kill_mid_run()
    assert set(workers.values()) - set(client.run(os.getpid).values())
    assert running.result().status == run("batch in calm --workers 1").status == 0
    assert contents("out") == contents("calm")


def test_the_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    sockets = [socket for process in processes for socket in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_workers_leave_ctrl_c_to_the_command():
    before = signal.getsignal(signal.SIGINT)
    with local_client(1) as client:
        assert list(client.run(signal.getsignal, signal.SIGINT).values()) == [signal.SIG_IGN]
        assert signal.getsignal(signal.SIGINT) == before


def test_a_batch_that_cannot_start_says_why(run, monkeypatch):
    assert "holds no *.tif" in run("batch in out --match *.tif").err
    assert "No such file" in run("batch nowhere out").err
    monkeypatch.setattr("sureflow._runtime.extras.find_spec", lambda name: None)
    assert 'pip install ".[cluster]"' in run("batch in out").err
    assert not Path("out").exists()


def test_a_malformed_scheduler_address_is_one_line(run):
    assert "cannot reach the scheduler" in run("batch in out --scheduler nonsense://").err


def test_a_video_that_was_only_touched_keeps_its_result(batch):
    batch("--match *.avi")
    before = contents("out")
    os.utime("in/a/clip.avi", (1, 1))
    assert batch("--match *.avi").status == 0
    assert contents("out") == before


def test_a_replaced_video_is_noticed_even_with_the_same_size_and_time(batch, clip):
    def save(frames):
        tifffile.imwrite("in/stack.tif", frames, metadata={"axes": "TYX"})
        os.utime("in/stack.tif", (1, 1))
        assert batch("--match *.tif").status == 0
        return np.median(sf.open_flows("out/stack.tif.zarr")[0].vectors[..., 0])

    assert [save(clip), save(clip[::-1])] == pytest.approx([2, -2], abs=0.1)
    assert [path.name for path in Path("out").glob("*.zarr")] == ["stack.tif.zarr"]


def test_an_outdated_result_is_kept_aside_until_the_new_one_is_whole(batch, clip, write_video):
    batch("--match *.avi")
    Path("in/a/clip.avi").write_text("not a video")
    for _ in range(2):
        assert batch("--match *.avi").status == 1
        assert not Path("out/a/clip.avi.zarr").exists()
        assert len(list(sf.open_flows("out/a/clip.avi.outdated.zarr"))) == 4
    write_video(Path("in/a/clip.avi"), clip[:3], "mpeg4")
    assert batch("--match *.avi").status == 0
    assert [path.name for path in Path("out/a").iterdir()] == ["clip.avi.zarr"]


def test_a_scheduler_with_no_workers_is_one_line(run):
    with local_client(0) as client:
        outcome = run(f"batch in out --scheduler {client.scheduler.address} --wait 0.2")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "no workers for 0.2 s" in outcome.err


def test_a_scheduler_without_sureflow_is_one_line(batch, monkeypatch):
    monkeypatch.setattr("sureflow.video.batch.cluster.find_spec", {}.get)
    outcome = batch()
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert "lacks sureflow" in outcome.err


def test_a_result_of_unknown_origin_is_not_taken_for_done(run, batch):
    Path("out/a").mkdir(parents=True)
    run("flow in/b/clip.mp4 -o out/a/clip.avi.zarr")
    assert batch("--match *.avi").status == 0
    assert len(sf.open_flows("out/a/clip.avi.zarr")) == 4
