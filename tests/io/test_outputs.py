import os

import pytest

import sureflow as sf
from sureflow.io.outputs import check_outputs, writing


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(old):
    def write():
        with writing(old) as file:
            file.write(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"old"]


def test_a_write_goes_through_a_link_and_keeps_permissions(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    with writing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_bytes()) == (True, b"new")
    assert old.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_output_may_not_be_an_input_under_another_name(old, link):
    link(old, other := old.with_name("other"))
    with pytest.raises(sf.FileError, match="would overwrite the input"):
        check_outputs([other], [old])


def test_two_outputs_may_not_be_one_file_that_does_not_exist_yet(tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path)
    with pytest.raises(sf.FileError, match="the other output"):
        check_outputs([tmp_path / "new", tmp_path / "alias" / "new"])


@pytest.mark.parametrize(("name", "cause"), [("absent/a", "no folder"), (".", "not a regular")])
def test_an_output_needs_a_place(tmp_path, name, cause):
    with pytest.raises(sf.FileError, match=cause):
        check_outputs([tmp_path / name])


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != old)  # chmod does not bind root
    with pytest.raises(sf.FileError, match="read-only"):
        check_outputs([old])


def test_a_file_that_is_held_open_for_a_moment_is_still_replaced(old, monkeypatch):
    replace, refusals = type(old).replace, [PermissionError()] * 2

    def replace_once_free(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(type(old), "replace", replace_once_free)
    with writing(old) as file:
        file.write(b"new")
    assert [path.read_bytes() for path in old.parent.iterdir()] == [b"new"]
