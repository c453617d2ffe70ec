"""`ptxkit.Linker` beside `cuda.core.Linker`. Neither needs a GPU."""

import pytest
from cuda import core

import ptxkit

pytestmark = pytest.mark.usefixtures("nvrtc_without_driver")

KERNEL = """
extern "C" __device__ float scale_and_add(float, float, float);
extern "C" __global__ void first(float* x) { *x = scale_and_add(x[0], x[1], x[2]) + x[3] * x[4]; }
extern "C" __global__ void second(float* x) { *x = 0; }
"""
LIBRARY = (
    'extern "C" __device__ float scale_and_add(float a, float x, float y) { return a * x + y; }'
)


def compiled(source, form):
    options = core.ProgramOptions(
        arch="sm_90", relocatable_device_code=True, link_time_optimization=form == "ltoir"
    )
    code = core.Program(source, "c++", options=options).compile(form).code
    return getattr(core.ObjectCode, f"from_{form}")(code, name=f"mine.{form}")


@pytest.fixture(scope="module")
def codes():
    forms = ["ptx", "cubin", "ltoir"]
    return {form: (compiled(KERNEL, form), compiled(LIBRARY, form)) for form in forms}


def linker(codes, cls=ptxkit.Linker, **options):
    return cls(*codes, options=core.LinkerOptions(**{"arch": "sm_90", **options}))


def kernels(code):
    return {each.name: each for each in ptxkit.inspect(code.code).entries[0].kernels}


def test_ptx_is_linked_and_inlined(codes):
    result = linker(codes["ptx"], name="out").link("cubin")
    assert (type(result), result.code_type, result.name) == (core.ObjectCode, "cubin", "out")
    assert result.code == ptxkit.build([code.code for code in codes["ptx"]], arch="sm_90").cubin
    assert b".text.scale_and_add" not in result.code
    assert b".text.scale_and_add" in linker(codes["ptx"], core.Linker).link("cubin").code


def test_the_output_can_be_ptx(codes):
    result = linker(codes["ptx"], arch="compute_90", ptx=True).link("ptx")
    assert result.code_type == "ptx"
    assert b".entry first" in result.code
    assert b"call" not in result.code


def test_paths_cubins_and_fatbins_are_inputs(codes, ptx, folder):
    assert ptx("pack", "library.ptx", "-o", "library.fatbin").returncode == 0
    fatbin = core.ObjectCode.from_fatbin((folder / "library.fatbin").read_bytes())
    for library in [core.ObjectCode.from_ptx("library.ptx"), codes["cubin"][1], fatbin]:
        linking = linker([codes["ptx"][0], library], link_time_optimization=True, lineinfo=True)
        assert set(kernels(linking.link("cubin"))) == {"first", "second"}
        assert "handed over" not in linking.get_info_log()


@pytest.mark.parametrize("library", ["ltoir", "ptx"])
def test_lto_ir_goes_to_nvjitlink(codes, library):
    inputs = [codes["ltoir"][0], codes[library][1]]
    ours = linker(inputs, link_time_optimization=True)
    theirs = linker(inputs, core.Linker, link_time_optimization=True)
    assert ours.link("cubin").code == theirs.link("cubin").code
    assert "mine.ltoir holds LTO IR" in ours.get_info_log()


@pytest.mark.parametrize("lto", [False, True])
def test_lto_ir_in_a_fatbin_counts_if_lto_is_on(codes, lto_fatbin, lto):
    inputs = [codes["ptx"][0], core.ObjectCode.from_fatbin(lto_fatbin.read_bytes())]
    linking = linker(inputs, link_time_optimization=lto)
    assert "first" in kernels(linking.link("cubin"))
    assert ("handed over" in linking.get_info_log()) == lto


def test_an_option_that_ptxkit_lacks_goes_to_nvjitlink(codes):
    if not hasattr(core.LinkerOptions, "incremental"):
        pytest.skip("needs a cuda.core with incremental links")
    linking = linker(codes["ptx"][:1], incremental=True)
    assert b"scale_and_add" in linking.link("cubin").code
    assert "incremental" in linking.get_info_log()


@pytest.mark.parametrize(
    ("options", "matters"),
    [
        ({"debug": True}, True),
        ({"lineinfo": True}, True),
        ({"optimization_level": 0}, True),
        ({"ptxas_options": "--fmad=false"}, True),
        ({"kernels_used": "sec"}, True),
        ({"fma": False, "ftz": True, "prec_div": False, "prec_sqrt": False}, False),
    ],
)
def test_an_option_matters_where_it_does_to_nvjitlink(codes, options, matters):
    for cls in [core.Linker, ptxkit.Linker]:
        plain, changed = (linker(codes["ptx"], cls, **each).link("cubin") for each in [{}, options])
        assert (plain.code != changed.code) == matters, cls


def test_registers_can_be_limited():
    body = "float a[64]; for (int i = 0; i < 64; i++) a[i] = x[i]; __syncthreads();"
    body += "for (int i = 0; i < 64; i++) x[i] = a[63 - i];"
    code = compiled(f'extern "C" __global__ void k(float* x) {{ {body} }}', "ptx")
    assert kernels(linker([code]).link("cubin"))["k"].registers > 32
    assert kernels(linker([code], max_register_count=32).link("cubin"))["k"].registers <= 32


def test_errors_are_raised_and_logged(codes):
    linking = linker(codes["ptx"][:1])
    with pytest.raises(ptxkit.InputError, match=r"(?s)scale_and_add.*mine\.ptx") as raised:
        linking.link("cubin")
    linking.close()
    assert linking.get_error_log() == str(raised.value)
    with pytest.raises(RuntimeError, match="closed"):
        linking.link("cubin")


def test_wrong_arguments_are_refused(codes):
    with pytest.raises(ValueError, match="at least one"):
        ptxkit.Linker()
    with pytest.raises(TypeError, match="ObjectCode, not str"):
        ptxkit.Linker("saxpy.ptx")
    with pytest.raises(ValueError, match="'sass'"):
        linker(codes["ptx"]).link("sass")
