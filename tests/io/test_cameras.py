import sys
import threading
import time

import av
import pytest

import sureflow as sf
from sureflow.io.sources import live
from sureflow.io.sources.live import newest
from sureflow.io.sources.video import camera


def test_a_live_source_gives_its_newest_frame():
    ticks, made = threading.Semaphore(0), threading.Semaphore(0)

    def camera():
        for number in range(10):
            ticks.acquire()
            yield number
            made.release()
        raise sf.FileError("unplugged")

    def wait_for(count):
        ticks.release(count)
        return all(made.acquire(timeout=30) for _ in range(count))

    frames = newest(camera())
    ticks.release()
    assert next(frames) == 0
    made.acquire()
    assert wait_for(5)
    assert next(frames) == 5
    assert wait_for(4)
    assert next(frames) == 9
    with pytest.raises(sf.FileError, match="unplugged"):
        next(frames)


def test_a_slow_reader_of_a_camera_skips_frames_and_lets_go(paced_camera):
    threads = threading.active_count()
    with sf.read_frames(paced_camera) as frames:
        taken = [next(frames)]
        while taken[-1].number < len(taken):  # until one is dropped
            time.sleep(0.05)
            taken.append(next(frames))
    assert [frame.time for frame in taken] == pytest.approx([f.number / 100 for f in taken])
    assert threading.active_count() == threads


@pytest.fixture
def driver(tmp_path, monkeypatch, clip, write_video):
    """Stands in for a webcam: plays `packets`, or raises those that are errors."""
    path, real_open = write_video(tmp_path / "feed.avi", clip, "mjpeg", "yuvj420p"), av.open

    class Driver:
        def open(self, name, format, options):
            self.asked = format, options
            return self

        def demux(self, stream):
            while self.packets:
                if isinstance(packet := self.packets.pop(0), Exception):
                    raise packet
                yield packet

        def __enter__(self):
            return self

        def __exit__(self, *_):
            pass

    with real_open(path) as container:
        made = Driver()
        made.streams, made.format = container.streams, container.format
        made.packets = [packet for packet in container.demux() if packet.size]
        monkeypatch.setattr(av, "open", made.open)
        yield made


def every_frame(**options):
    source = camera.open_camera("camera:0", sf.io.Selection(**options), grey=True)
    return list(source.read(lambda number: number))


def test_a_camera_goes_on_after_an_empty_or_damaged_frame(driver):
    driver.packets[2], driver.packets[5] = av.Packet(), av.Packet(b"spoilt" * 20)
    driver.packets[7].is_corrupt = True
    driver.packets.insert(9, av.BlockingIOError(11, "no frame yet"))
    frames = every_frame()
    assert [frame.number for frame in frames] == [0, 1, 3, 4, 6, 8, 9, 10, 11]
    assert [frame.time for frame in frames] == pytest.approx([f.number / 10 for f in frames])


def test_a_camera_that_gives_only_damage_times_out(driver, monkeypatch):
    monkeypatch.setattr(live, "TIME_OUT", 0.01)
    driver.packets = 500 * [av.BlockingIOError(11, "no frame yet")]
    with pytest.raises(sf.FileError, match="gave no frame"):
        every_frame()


def test_a_driver_that_blocks_times_out(monkeypatch):
    monkeypatch.setattr(live, "TIME_OUT", 0.01)
    monkeypatch.setattr(live, "PATIENCE", 0.01)
    woken = threading.Event()
    with pytest.raises(sf.FileError, match="camera:0 gave no frame"):
        next(newest((woken.wait() for _ in "a"), "camera:0"))
    woken.set()


@pytest.mark.parametrize(
    ("platform", "options", "asked"),
    [
        ("linux", {}, ("v4l2", {})),
        ("darwin", {}, ("avfoundation", {"framerate": "30"})),
        ("darwin", {"camera_rate": 60}, ("avfoundation", {"framerate": "60"})),
        ("win32", {"camera_size": (96, 64)}, ("dshow", {"video_size": "96x64"})),
    ],
)
def test_what_is_asked_of_each_driver(driver, monkeypatch, platform, options, asked):
    monkeypatch.setattr(sys, "platform", platform)
    every_frame(**options)
    assert driver.asked == asked


def test_a_size_that_the_camera_does_not_give_is_refused(driver):
    with pytest.raises(sf.FileError, match="nearest is 96x64"):
        every_frame(camera_size=(100, 70))
    with pytest.raises(sf.InputError, match="for cameras"):
        sf.read_frames("a.mp4", camera_rate=30)
