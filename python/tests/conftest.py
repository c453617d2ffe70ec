import ctypes
import subprocess
from pathlib import Path

import pytest

from ptxkit.__main__ import _program

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PTX_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, with the two modules of the examples."""
    for name in ["saxpy.ptx", "library.ptx"]:
        (tmp_path / name).write_bytes((EXAMPLES / name).read_bytes())
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def kernel():
    return (EXAMPLES / "saxpy.ptx").read_text()


@pytest.fixture
def library():
    return (EXAMPLES / "library.ptx").read_text()


@pytest.fixture
def ptx():
    """Runs the command that came in the wheel."""

    def run(*arguments, **options):
        command = [_program(), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    return run


@pytest.fixture(scope="session")
def lto_fatbin(tmp_path_factory):
    """The library functions of the tests, as both PTX and LTO IR."""
    source = tmp_path_factory.mktemp("fatbin") / "library.cu"
    source.write_text("""extern "C" {
        __device__ float scale_and_add(float a, float x, float y) { return a * x + y; }
        __device__ int twice(float* out, float x) { *out = 2 * x; return 0; }
    }""")
    fatbin = source.with_suffix(".fatbin")
    flags = ["-fatbin", "-rdc=true", "-gencode=arch=compute_90,code=[compute_90,lto_90]"]
    subprocess.run([_program(), "nvcc", *flags, source, "-o", fatbin], check=True)
    return fatbin


@pytest.fixture(scope="session")
def nvrtc_without_driver():
    """cuda.core asks for the driver's version when it makes PTX, only to warn if that is old."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cuda.core._program.driver_version", lambda: (99, 0, 0), raising=False)
        yield


@pytest.fixture(scope="session")
def gpu():
    try:
        status = ctypes.CDLL("libcuda.so.1").cuInit(0)
    except OSError:
        pytest.skip("needs a GPU")
    if status != 0:
        pytest.skip("needs a GPU")
