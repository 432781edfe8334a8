import threading

import pytest
from PIL import Image

import sureflow as sf
from sureflow.video import pipeline


@pytest.fixture
def frames(tmp_path, clip):
    """The clip as a folder. No thread may outlive the test."""
    for number, pixels in enumerate(clip):
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    threads = set(threading.enumerate())
    yield sf.read_frames(tmp_path)
    assert set(threading.enumerate()) <= threads


def test_every_sink_gets_every_result_in_order(frames):
    one, other = [], []
    pipeline.run(frames, lambda frame: frame.number or None, [one.append, other.append])
    assert one == other == list(range(1, 12))


def test_the_three_stages_overlap(frames, monkeypatch):
    together, met = threading.Barrier(3, timeout=30), []

    def stage(meeting):
        def visit(frame):
            if frame.number == meeting:
                met.append(together.wait())
            return frame

        return visit

    read = type(frames).__next__
    monkeypatch.setattr(type(frames), "__next__", lambda self: stage(5)(read(self)))
    pipeline.run(frames, stage(4), [stage(3)])
    assert len(met) == 3


def test_a_source_that_fails_has_its_frames_written_first(frames, tmp_path):
    (tmp_path / "7.png").write_text("broken")
    written = []
    with pytest.raises(sf.FileError, match="read 7 of 12"):
        pipeline.run(frames, lambda frame: frame.number, [written.append])
    assert written == list(range(7))


def test_ctrl_c_lets_the_writing_end_and_closes_the_source(frames):
    def step(frame):
        if frame.number == 4:
            raise KeyboardInterrupt
        return frame.number

    written = []
    with pytest.raises(KeyboardInterrupt):
        pipeline.run(frames, step, [written.append])
    assert (written, list(frames)) == ([0, 1, 2, 3], [])


@pytest.mark.parametrize("failing", [3, 11])
def test_a_sink_that_fails_stops_the_rest(frames, failing):
    stepped, written = [], []

    def sink(number):
        written.append(number)
        if number == failing:
            raise OSError("full")

    with pytest.raises(OSError, match="full"):
        pipeline.run(frames, lambda frame: stepped.append(frame) or frame.number, [sink])
    assert written[-1] == failing
    assert len(stepped) <= failing + 1 + pipeline._SLACK
