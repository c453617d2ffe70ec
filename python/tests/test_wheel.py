"""What `pip install` leaves, in an environment that is not active."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import ptxkit
from ptxkit.__main__ import _program


@pytest.fixture
def wheel_ptxas():
    try:
        files = metadata.files("nvidia-cuda-nvcc")
    except metadata.PackageNotFoundError:
        pytest.skip("needs the extra `ptxas`")
    return next(Path(file.locate()).resolve() for file in files if file.name == "ptxas")


@pytest.fixture
def bare(folder):
    """Variables that lead to no tool."""
    return {"PATH": str(folder), "HOME": str(folder), "PTX_CACHE_DIR": os.environ["PTX_CACHE_DIR"]}


def test_the_wheel_is_abi3_and_typed():
    assert "Tag: cp310-abi3-" in metadata.distribution("ptxkit").read_text("WHEEL")
    assert Path(ptxkit.__file__).with_name("py.typed").is_file()
    assert ptxkit.__version__ == metadata.version("ptxkit")


@pytest.mark.parametrize("name", ["ptx", "ptx-nvcc"])
def test_the_programs_are_native(name):
    with _program().with_name(name).open("rb") as program:
        assert program.read(4) == b"\x7fELF"


def test_the_module_runs_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "ptxkit", "--version"], text=True)
    assert printed == f"ptx {ptxkit.__version__}\n"


def test_the_command_finds_the_ptxas_beside_it(wheel_ptxas, bare, ptx):
    listed = ptx("toolchain", "list", "--format", "json", env=bare).stdout
    assert Path(json.loads(listed.splitlines()[0])["path"]).resolve() == wheel_ptxas


def test_the_module_finds_the_ptxas_on_its_path(wheel_ptxas, bare):
    program = "import ptxkit; print(ptxkit.build('.', arch='sm_90').kernels)"
    printed = subprocess.check_output([sys.executable, "-c", program], env=bare, text=True)
    assert printed == "('saxpy',)\n"


def test_ptx_nvcc_runs_the_nvcc_beside_it(wheel_ptxas, bare):
    command = [_program().with_name("ptx-nvcc"), "--version"]
    assert "Cuda compiler driver" in subprocess.check_output(command, env=bare, text=True)
