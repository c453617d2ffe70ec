"""`patch_numba`. Kernels are compiled as `cuda.jit` does, for a GPU that need not exist."""

from importlib import metadata
from types import SimpleNamespace

import numpy as np
import pytest
from numba import cuda
from numba.cuda import codegen, dispatcher, types
from numba.cuda.cudadrv import nvrtc

import ptxkit

pytestmark = pytest.mark.usefixtures("nvrtc_without_driver")

SOURCE = 'extern "C" __device__ int twice(float* out, float x) { *out = 2 * x; return 0; }'
twice = cuda.declare_device("twice", "f4(f4)")


def double(values):
    values[0] = twice(values[0])


@pytest.fixture(autouse=True)
def unpatch():
    yield
    ptxkit.unpatch_numba()


@pytest.fixture
def link(monkeypatch):
    device = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: device)
    monkeypatch.setattr(codegen.CUDACodeLibrary, "_ensure_cc", lambda *_: (9, 0, "a"))

    def run(*files, kernel=double, **options):
        options = {"link": list(files), "lto": True, **options}
        library = dispatcher._Kernel(kernel, (types.float32[::1],), **options).library
        return library.get_cubin().code, library.get_linkerinfo((9, 0, "a"))

    return run


def library(form, cc=(9, 0)):
    if form == "cu":
        return cuda.CUSource(SOURCE)
    code = nvrtc.compile(SOURCE, "twice.cu", cc, ltoir=form == "ltoir")[0].code
    return cuda.LTOIR(code) if form == "ltoir" else cuda.PTXSource(code)


def test_a_call_into_ptx_is_inlined_until_the_patch_is_undone(link):
    ptx = library("ptx")
    ptxkit.patch_numba()
    ptxkit.patch_numba()
    assert b".text.twice" not in link(ptx)[0]
    ptxkit.unpatch_numba()
    assert b".text.twice" in link(ptx)[0]


@pytest.mark.parametrize("form", ["ptx", "cu", "ltoir"])
@pytest.mark.parametrize("is_file", [False, True])
def test_only_lto_ir_is_handed_over(link, form, is_file, folder):
    file = library(form)
    if is_file:
        path = folder / f"twice.{form}"
        path.write_bytes(SOURCE.encode() if form == "cu" else file.data)
        file = str(path)
    ptxkit.patch_numba()
    cubin, log = link(file)
    assert b".text.twice" not in cubin
    assert ("handed over" in log) == (form == "ltoir")


def test_a_fatbin_with_lto_ir_keeps_its_lto(link, lto_fatbin):
    ptxkit.patch_numba()
    for file in [str(lto_fatbin), cuda.Fatbin(lto_fatbin.read_bytes())]:
        cubin, log = link(file)
        assert b".text.twice" not in cubin
        assert "handed over" in log


def test_a_debug_kernel_keeps_the_variables_that_numba_looks_up(link):
    ptxkit.patch_numba()
    cubin, _ = link(library("ptx"), debug=True, opt=False, lto=False)
    assert b"__errcode__" in cubin
    assert b".debug_info" in cubin


def test_a_c_function_may_return_void_though_numba_declares_a_result(link):
    consume = cuda.declare_device("consume", "void(f4)", abi="c")
    source = 'extern "C" __device__ void consume(float x) { printf("consumed %f", x); }'

    def kernel(values):
        consume(values[0])

    ptxkit.patch_numba()
    cubin, _ = link(cuda.CUSource(source), kernel=kernel)
    assert b"consumed" in cubin
    assert b".text.consume\0" not in cubin


def test_a_missing_function_is_named(link):
    ptxkit.patch_numba()
    with pytest.raises(ptxkit.InputError, match="twice"):
        link()


@pytest.mark.parametrize("version", ["0.24.0", "0.31.0rc1", "1.0"])
def test_an_unknown_version_is_refused(version, monkeypatch):
    monkeypatch.setattr(metadata, "version", lambda _: version)
    with pytest.raises(ptxkit.SetupError, match=f"{version} is installed"):
        ptxkit.patch_numba()


def test_other_internals_are_refused(monkeypatch):
    monkeypatch.setattr(codegen.CUDACodeLibrary, "_link_all", lambda self: None)
    with pytest.raises(ptxkit.SetupError, match="does not link in the way"):
        ptxkit.patch_numba()


@pytest.mark.parametrize("form", ["ptx", "cu", "ltoir"])
def test_a_kernel_runs(gpu, form):
    ptxkit.patch_numba()
    values = cuda.to_device(np.float32([21]))
    cc = cuda.get_current_device().compute_capability
    cuda.jit(link=[library(form, cc)])(double)[1, 1](values)
    assert values[0] == 42


def test_a_debug_kernel_raises_its_exception(gpu):
    @cuda.jit(debug=True, opt=False)
    def check(values):
        if values[0] > 0:
            raise ValueError("positive")

    ptxkit.patch_numba()
    with pytest.raises(ValueError, match="positive"):
        check[1, 1](cuda.to_device(np.float32([1])))


def test_a_kernel_uses_the_device_runtime_and_numbas_own_libraries(gpu):
    @cuda.jit
    def shift(values, halves):
        index = cuda.grid(1)
        value = values.reshape(-1)[index]
        cuda.cg.this_grid().sync()
        halves[(index + 1) % halves.size] = cuda.fp16.hsqrt(np.float16(value))

    ptxkit.patch_numba()
    halves = cuda.device_array(4, np.float16)
    shift[2, 2](cuda.to_device(np.float32([[1, 4], [9, 16]])), halves)
    assert list(halves.copy_to_host()) == [4, 1, 2, 3]
