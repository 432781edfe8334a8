"""The compile cache, tried on a copy of the package that has one more small kernel."""

import shutil
import sys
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


def test_an_edit_to_anything_that_a_kernel_uses_compiles_it_again(package, call):
    assert call() == (["compiling", "41"], "")
    (package / "metrics.py").write_text("")
    assert call() == (["41"], "")
    (package / "helper.py").write_text(MODULES["helper"].replace("+", "-"))
    assert call() == (["compiling", "39"], "")
    (package / "constant.py").write_text("STEP = 2")
    assert call() == (["compiling", "38"], "")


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
