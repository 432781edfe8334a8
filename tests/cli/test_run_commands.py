import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import sureflow as sf
from sureflow.synthetic import random_scene


@pytest.fixture(autouse=True)
def video(folder, clip, write_video):
    stamps = [0, 100, 200, 300, 450, 550, 650, 750, 850, 950, 1050, 1150]
    return write_video(folder / "clip.mp4", clip, times=stamps, faststart=True, g="1", crf="5")


def motion(flow):
    return np.median(flow.vectors[flow.valid], axis=0)


def test_a_video_gives_what_the_tracker_gives(run):
    outcome = run("flow clip.mp4 -o out.zarr --exact --sigma --preset fast")
    assert outcome[:2] == (0, "wrote out.zarr (11 flows)\n")
    stored, tracker = sf.open_flows("out.zarr"), sf.Tracker("fast")
    frames = list(sf.read_frames("clip.mp4", grey=True))
    flows = [tracker.update(frame.pixels, frame.time) for frame in frames][1:]
    assert np.array_equal(stored, flows)
    np.testing.assert_equal([flow.sigma for flow in stored], [flow.sigma for flow in flows])
    assert stored.times.tolist() == [frame.time for frame in frames[:-1]]
    assert (stored.complete, stored.settings["preset"]) == (True, "fast")


def test_a_papers_tracker_can_take_the_place_of_a_preset(run):
    assert run("flow clip.mp4 -o out.zarr --method condensation").status == 0
    stored = sf.open_flows("out.zarr")
    assert (stored.settings["method"], stored.settings["preset"]) == ("condensation", None)
    assert motion(stored[-1]) == pytest.approx((2, 1), abs=0.5)


@pytest.fixture
def film(write_video):
    """A repeated frame, a flow, a cut and another flow."""
    one, other = (random_scene(seed, (240, 320)) for seed in (1, 2))
    shots = [one.frame(0), one.frame(0), one.frame(1), other.frame(0), other.frame(1)]
    write_video(Path("film.mkv"), shots, "ffv1")
    return shots


@pytest.mark.parametrize("output", ["out.zarr", "out", "out --format kitti"])
def test_flow_across_a_cut_is_stored_as_unknown(run, film, output):
    assert run(f"flow film.mkv -o {output}").status == 0
    stored = sf.open_flows(output.split()[0])
    assert stored.cuts.tolist() == [False, False, True, False]
    assert [flow.valid.mean() for flow in stored] == [1, 1, 0, 1]


@pytest.mark.parametrize("ending", ["flo", "png", "pfm", "flo5", "npz"])
def test_two_images_that_do_not_match_give_unknown_flow(run, film, ending):
    for name, pixels in zip("ab", film[2:], strict=False):
        Image.fromarray(pixels).save(f"{name}.png")
    assert "1 scene cut (flow unknown)" in run(f"flow a.png b.png -o out.{ending}").err
    assert not sf.read_flow(f"out.{ending}").valid.any()


@pytest.mark.parametrize("command", ["flow -o out.zarr", "collision", "measure -o out.csv"])
def test_a_run_ends_with_its_counts_on_stderr(run, film, command):
    outcome = run(f"{command} film.mkv")
    assert "4 flows: 1 scene cut (flow unknown), 1 repeated frame, " in outcome.err
    assert outcome.err.endswith("% of vectors unsure (sigma over 1 px)\n")
    assert "repeated frame" not in outcome.out


def test_pairs_stand_alone(run, clip):
    shifts = [0, 2, 30, 32, 11, 13, 50]
    stack = np.array([np.roll(clip[0], shift, axis=1) for shift in shifts])
    tifffile.imwrite("piv.tif", stack, metadata={"axes": "TYX"})
    assert run("flow piv.tif --pairs -o out.zarr --picture out.mp4").status == 0
    stored = sf.open_flows("out.zarr")
    assert stored.numbers.tolist() == [0, 2, 4]
    assert np.array([motion(flow) for flow in stored]) == pytest.approx(
        np.tile((2, 0), (3, 1)), abs=0.1
    )
    assert run("collision piv.tif --pairs").out.count("\n") == 3
    assert "(3 rows)" in run("measure piv.tif --pairs -o out.csv").out
    assert run("objects piv.tif --pairs -o out.csv").status == 0


def test_a_picture_keeps_the_timing_and_changes_no_result(run):
    assert run("flow clip.mp4 -o plain.zarr").status == 0
    assert run("flow clip.mp4 -o out.zarr --picture out.mp4 --view arrows").status == 0
    assert np.array_equal(sf.open_flows("out.zarr"), sf.open_flows("plain.zarr"))
    shown = [frame.time for frame in sf.read_frames("out.mp4")]
    assert shown == pytest.approx(sf.open_flows("out.zarr").times)


def test_a_picture_has_one_scale_even_if_the_clip_starts_slowly(run, clip):
    stack = [np.roll(clip[0], shift, axis=1) for shift in np.cumsum([0, 1, 1, 1, 1, 4, 4, 4])]
    tifffile.imwrite(
        "stack.tif", np.array(stack), imagej=True, metadata={"axes": "TYX", "finterval": 60}
    )
    assert run("flow stack.tif --picture out.mp4").status == 0
    shown = list(sf.read_frames("out.mp4"))
    slow, fast = (255 - int(frame.pixels[160, 240, 1]) for frame in (shown[1], shown[-1]))
    assert fast > 180
    assert slow / fast == pytest.approx(1 / 4, abs=0.07)
    assert np.abs(shown[1].pixels[-70:] - shown[-1].pixels[-70:].astype(int)).mean() < 1  # legend
    assert shown[1].time == 1 / 25


@pytest.mark.parametrize(("option", "ending"), [("", "flo"), ("--format kitti", "png")])
def test_frames_are_chosen_resized_and_masked(run, option, ending):
    Image.fromarray(np.arange(96) * np.ones((64, 1)) >= 20).save("mask.png")
    choice = "--start 4 --end 9 --step 2 --resize 0.5 --mask mask.png"
    assert run(f"flow clip.mp4 -o out {choice} {option}").status == 0
    names = [f"flow_000004.{ending}", f"flow_000006.{ending}"]
    assert sorted(path.name for path in Path("out").glob("flow*")) == names
    flow = sf.open_flows("out")[1]
    assert flow.valid[0].tolist() == 11 * [False] + 37 * [True]
    assert motion(flow) == pytest.approx((2, 1), abs=0.2)


def test_a_cut_off_video_keeps_its_flows_and_fails(run, video, cut_off):
    outcome = run(f"flow {cut_off(video).name} -o out.zarr --picture out.mp4")
    stored = sf.open_flows("out.zarr")
    assert (outcome.status, stored.complete) == (1, False)
    assert f"read {len(stored) + 1} of 12 frames" in outcome.err
    assert f"({len(stored)} flows, incomplete)" in outcome.out
    assert len(list(sf.read_frames("out.partial.mp4"))) == len(stored) > 3
    assert not Path("out.mp4").exists()


@pytest.mark.parametrize("store", ["out.zarr", "out"])
def test_a_run_that_fails_replaces_nothing_whole(run, video, cut_off, store):
    command = f"flow clip.mp4 -o {store} --picture out.mp4 --overwrite"
    run(command)
    cut_off(video)
    for mark in (".partial", ".partial-2"):
        outcome, kept = run(command), store.replace("out", f"out{mark}")
        assert f"wrote {kept} (" in outcome.out
        assert f"wrote out{mark}.mp4 (" in outcome.out
        assert sf.open_flows(kept).complete is False
    assert sf.open_flows(store).complete
    assert len(sf.open_flows(store)) == len(list(sf.read_frames("out.mp4"))) == 11


def test_results_are_replaced_only_on_request_and_only_by_results(run):
    run("flow clip.mp4 -o out.zarr --picture out.mp4 --end 3")
    for target in ("-o out.zarr", "--picture out.mp4"):
        assert "ask to overwrite" in run(f"flow clip.mp4 {target}").err
    assert run("flow a.png -o out.zarr --picture out.mp4 --overwrite").status == 1
    assert len(sf.open_flows("out.zarr")) == len(list(sf.read_frames("out.mp4"))) == 2
    assert run("flow clip.mp4 -o out.zarr --picture out.mp4 --overwrite").status == 0
    assert len(sf.open_flows("out.zarr")) == 11


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("clip.mp4 -o out.flo", 1, "needs a folder"),
        ("clip.mp4 -o nowhere/out.zarr", 1, "not a folder"),
        ("clip.mp4 -o . --overwrite", 1, "did not write"),
        ("clip.mp4 -o out --sigma", 1, "for the zarr format"),
        ("clip.mp4 --picture out.png", 1, "must end in .mp4"),
        ("clip.mp4 --picture clip.mp4 --overwrite", 1, "overwrite the input"),
        ("clip.mp4 -o out.zarr --start 50", 1, "needs two frames"),
        ("clip.mp4 -o out.zarr --resize half", 2, "a factor such as 0.5"),
        ("clip.mp4 -o out.zarr --resize 99999x99999", 1, "over the limit"),
        ("clip.mp4 -o out.zarr --method bayesian", 2, "can take condensation"),
        ("clip.mp4 -o out.zarr --method condensation --preset fast", 1, "not both"),
        ("a.png -o out.zarr", 1, "needs two frames"),
        ("truth.flo -o out.zarr", 1, "not a video"),
        ("a.png b.png -o out.flo --step 2", 2, "--step is for a run of frames"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(run, folder, arguments, status, cause):
    before = set(folder.iterdir())
    outcome = run(f"flow {arguments}")
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (status, "", 1)
    assert cause in outcome.err
    assert set(folder.iterdir()) == before


def test_a_camera_runs_until_its_end_frame(run, paced_camera):
    run("flow clip.mp4 -o warm.zarr")
    assert run(f"flow {paced_camera} -o out.zarr --picture out.mp4 --end 60").status == 0
    stored = sf.open_flows("out.zarr")
    assert stored.times == pytest.approx(stored.numbers / 100)
    assert stored.times[-1] + stored.intervals[-1] == pytest.approx(0.59)


def test_the_progress_bar_shows_only_on_a_terminal(run, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    shown = run("flow clip.mp4 -o out.zarr").err
    assert all(part in shown for part in ("11/11", "a second", "left"))


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_ctrl_c_or_a_request_to_end_keeps_what_was_done(clip, write_video, name):
    stop = signal.Signals[name]
    write_video(Path("long.mp4"), 300 * list(clip), preset="ultrafast")
    command = ["flow", "long.mp4", "-o", "out.zarr", "--picture", "out.mp4", "--scale", "3"]
    heed = partial(signal.signal, stop, signal.SIG_DFL)  # a background job ignores SIGINT
    with subprocess.Popen([sys.executable, "-m", "sureflow", *command], preexec_fn=heed) as process:
        while process.poll() is None and not Path("out.zarr/vectors/3.0.0.0").exists():
            time.sleep(0.01)
        process.send_signal(stop)
    stored = sf.open_flows("out.zarr")
    assert (process.returncode, stored.complete) == (128 + stop, False)
    assert len(stored) >= len(list(sf.read_frames("out.partial.mp4"))) > 2
    assert motion(stored[0]) == pytest.approx((2, 1), abs=0.2)


@pytest.mark.parametrize("resize", ["", "--resize 48x32"])
def test_a_mask_of_another_size_is_never_stretched(run, resize):
    outcome = run(f"flow clip.mp4 -o out.zarr --mask a.png {resize}")
    assert "the mask is 128x96, but clip.mp4 is 96x64" in outcome.err
    assert not Path("out.zarr").exists()


def test_a_files_name_is_not_given_to_a_folder(run):
    assert "needs a folder" in run("flow clip.mp4 -o out.npy").err


def test_show_draws_any_flow_of_a_run(run):
    with sf.io.create_flows("out.zarr") as store:
        for u in (0, 1):
            store.append(np.full((4, 5, 2), (u, 0)))
    assert "Flows: 2" in run("show out.zarr --index 1 -o out.png --view plain").out
    assert sf.read_image("out.png")[0, 0].tolist() == [255, 0, 0]
    assert "no flow 2: it holds 2" in run("show out.zarr --index 2").err


@pytest.mark.parametrize("output", ["measure -o out.csv", "flow --scale 3 --picture out.mp4"])
def test_a_kill_keeps_what_was_done_and_hides_nothing(clip, write_video, output):
    write_video(Path("long.mp4"), 300 * list(clip), preset="ultrafast")
    kept = Path(output.split()[-1]).with_stem("out.partial")
    command = [sys.executable, "-m", "sureflow", *output.split(), "long.mp4"]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (kept.exists() and kept.stat().st_size > 5000):
            time.sleep(0.01)
        process.kill()
    assert [*Path().glob(".*"), *Path().glob("out*")] == [kept]
    if kept.suffix == ".csv":
        assert len(np.genfromtxt(kept, delimiter=",", skip_header=1)) > 10
    else:
        assert len(list(sf.read_frames(kept, end=5))) == 5


@pytest.mark.parametrize("source", ["out", "out/*.png", "o*/flow_*.png", "alias", "links"])
def test_a_result_that_is_the_input_is_never_overwritten(run, source):
    run("flow clip.mp4 -o out --format kitti --end 4")
    Path("alias").symlink_to("out")
    Path("links").mkdir()
    for file in Path("out").glob("*.png"):
        Path("links", file.name).symlink_to(file.absolute())
    assert "would overwrite the input" in run(f"flow {source} -o out --overwrite").err
    assert len(list(sf.open_flows("out"))) == 3


def test_a_picture_may_go_into_the_folder_of_flows(run):
    Path("out").mkdir()
    assert run("flow clip.mp4 -o out --picture out/view.mp4").status == 0
    assert len(sf.open_flows("out")) == len(list(sf.read_frames("out/view.mp4")))
