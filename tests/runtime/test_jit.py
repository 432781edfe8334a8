"""The compile cache, tried on a copy of the package that has one more small kernel."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sureflow

MODULES = {
    "constant": "STEP = 1",
    "helper": """
from sureflow.constant import STEP
from sureflow._runtime.jit import inline

@inline
def following(number):
    return number + STEP
""",
    "caller": """
from sureflow.helper import following
from sureflow._runtime.jit import kernel

@kernel
def answer():
    return following(40)

@kernel
def doubled(number):
    return 2 * number
""",
}
CALL = """
from sureflow.caller import answer
from sureflow._runtime.jit import on_compile

with on_compile(lambda: print("compiling")):
    print(answer())
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "sureflow"
    left_out = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sureflow.__file__).parent, copy, ignore=left_out)
    for name, source in MODULES.items():
        (copy / f"{name}.py").write_text(source)
    return copy


@pytest.fixture
def call(python, package):
    """Call the kernel in a new process: what it prints, and its warnings."""

    def run(first="", **variables):
        home = package.parent / "home"
        settings = {"NUMBA_CACHE_DIR": "", "NUMBA_BOUNDSCHECK": 0, "PYTHONDONTWRITEBYTECODE": 1}
        places = {"PYTHONPATH": package.parent, "HOME": home, "XDG_CACHE_HOME": home}
        done = python(first + CALL, **settings | places | variables)
        return done.stdout.split(), done.stderr

    return run


def entries(package):
    return sorted(package.glob("__pycache__/caller.*"))


def test_an_edit_to_anything_that_a_kernel_uses_compiles_it_again(package, call):
    assert call() == (["compiling", "41"], "")
    (package / "metrics.py").write_text("")
    assert call() == (["41"], "")
    (package / "helper.py").write_text(MODULES["helper"].replace("+", "-"))
    assert call() == (["compiling", "39"], "")
    (package / "constant.py").write_text("STEP = 2")
    assert call() == (["compiling", "38"], "")
    assert len(entries(package)) == 1


def test_kernels_with_bounds_checks_have_their_own_cache(call):
    call()
    assert call(NUMBA_BOUNDSCHECK=1) == (["compiling", "41"], "")
    assert call() == (["41"], "")


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache is found another way")
def test_a_read_only_install_uses_the_users_cache_or_else_warns_once(package, call):
    # A file in a folder's place stops even root, whom permissions do not.
    (package / "__pycache__").touch()
    call()
    assert call() == (["41"], "")
    shutil.rmtree(package.parent / "home")
    (package.parent / "home").touch()
    printed, warnings = call(first="import sureflow._runtime.threads")
    assert printed == ["compiling", "41"]
    assert warnings.count("set NUMBA_CACHE_DIR") == 1


def test_a_warmed_install_uses_its_cache_once_it_is_read_only(package, call):
    call()
    refuse = """
import os, sys

def refuse_writes(event, details):  # permissions do not stop root
    if event == "os.mkdir" or event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR):
        raise PermissionError

sys.addaudithook(refuse_writes)
"""
    assert call(first=refuse) == (["41"], "")


def test_damaged_entries_are_written_again(package, call):
    calls = "from sureflow.caller import doubled; print(*map(doubled, (1, 1.5, 2j, True)))"
    expected = ["2", "3.0", "4j", "2"]
    call(first=calls)
    empty, torn, one, other, flipped = files = entries(package)
    whole = {file: file.read_bytes() for file in files}
    empty.write_bytes(b"")
    torn.write_bytes(whole[torn][:-100])
    one.write_bytes(whole[other])
    other.write_bytes(whole[one])
    flipped.write_bytes(whole[flipped][:500] + bytes(200) + whole[flipped][700:])
    assert call(first=calls) == ([*expected, "compiling", "41"], "")
    hits = "; assert not doubled.stats.cache_misses"
    assert call(first=calls + hits) == ([*expected, "41"], "")


def test_first_runs_at_the_same_time_keep_each_others_entries(call):
    script = "from sureflow.caller import doubled; print(*map(doubled, {}))"
    with ThreadPoolExecutor() as pool:
        list(pool.map(call, [script.format([1]), script.format([1.5])]))
    printed, _ = call(script.format([1, 1.5]) + "; assert not doubled.stats.cache_misses")
    assert printed[:2] == ["2", "3.0"]


def test_a_full_disk_costs_only_the_cache(call):
    pytest.importorskip("resource")
    printed, warnings = call(first="import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (9, 9))")
    assert printed == ["compiling", "41"]
    assert "set NUMBA_CACHE_DIR" in warnings
    assert call() == (["compiling", "41"], "")


def test_files_and_pictures_do_not_load_numba(python):
    script = """
        import sys, sureflow as sf
        sf.read_flow, sf.write_flow, sf.read_image, sf.Flow, sf.viz.flow_picture, sf.metrics
        print("numba" in sys.modules)
    """
    assert python(script).stdout.split() == ["False"]
