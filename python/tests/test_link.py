import pickle
import traceback
from pathlib import Path

import pytest

import ptxkit

BOTH = ["saxpy.ptx", "library.ptx"]


def test_link_writes_what_the_command_writes(ptx):
    linked = ptxkit.link(BOTH)
    assert linked.ptx == ptx("link", *BOTH, "-o", "-").stdout
    assert linked.inlining == (ptxkit.Call("saxpy", "scale_and_add", 1, "inlined"),)


@pytest.mark.parametrize("options", [{"inline": "none"}, {"no_inline": "scale_*"}])
def test_calls_can_be_kept(options):
    assert "call" in ptxkit.link(BOTH, **options).ptx
    assert ptxkit.build(BOTH, arch="sm_90", **options).cubin != ptxkit.build(BOTH, arch="90").cubin


def test_build_makes_what_the_command_makes(ptx):
    built = ptxkit.build(BOTH, arch="sm_90")
    for name, contents in [("out.fatbin", built.fatbin), ("out.cubin", built.cubin)]:
        assert ptx("build", *BOTH, "--arch", "sm_90", "-o", name).returncode == 0
        assert Path(name).read_bytes() == contents
    assert built.kernels == ("saxpy",)
    assert pickle.loads(pickle.dumps(built)) == built


def test_several_targets_have_no_one_cubin(folder):
    built = ptxkit.build(folder, arch=["sm_80", "sm_90"], inline_report=True)
    assert list(built.cubins) == ["sm_80", "sm_90"]
    assert built.cubins["sm_80"] == ptxkit.build(folder, arch="sm_80").cubin
    assert {call.outcome for call in built.inlining} == {"inlined"}
    with pytest.raises(ValueError, match="sm_80, sm_90"):
        _ = built.cubin


def test_keep_drops_other_kernels(kernel, library):
    inputs = [kernel, kernel.replace("saxpy", "other"), library]
    assert ptxkit.build(inputs, arch="sm_90", keep="oth*").kernels == ("other",)


def test_options_reach_ptxas_and_the_fatbin():
    plain = ptxkit.build(BOTH, arch="sm_90", compress="none")
    slow = ptxkit.build(BOTH, arch="sm_90", compress="zstd", ptxas_options="-O0 --fmad false")
    assert slow.cubin != plain.cubin
    assert ptxkit.inspect(slow.fatbin).entries[0].compression == "zstd"


def test_ptxas_runs_only_for_what_has_changed(library):
    def runs(**options):
        return ptxkit.build(BOTH, arch="sm_90", **options).ptxas_runs

    before = ptxkit.build(BOTH, arch="sm_90").cubin
    assert runs() == 0
    assert runs(cache=False) > 0
    Path("library.ptx").write_text(library.replace("fma.rn", "fma.rz"))
    assert runs() > 0
    assert ptxkit.build(BOTH, arch="sm_90").cubin != before


def test_an_exception_prints_as_the_command_does(ptx, kernel):
    Path("other.ptx").write_text(kernel.replace("saxpy", "other").replace("scale_and", "absent"))
    inputs = ["saxpy.ptx", "other.ptx"]
    with pytest.raises(ptxkit.InputError) as raised:
        ptxkit.build(inputs, arch="sm_90")
    error = raised.value
    assert str(error) == ptx("build", *inputs, "--arch", "sm_90", "-o", "out.cubin").stderr.rstrip()
    assert [each.code for each in error.diagnostics] == ["undefined-symbol"] * 2
    assert traceback.format_exception_only(error)[0].startswith("ptxkit.InputError: error[")
    copy = pickle.loads(pickle.dumps(error))
    assert (str(copy), copy.diagnostics) == (str(error), error.diagnostics)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"arch": "hopper!"}, "hopper!"),
        ({"inline": "some"}, "`inline`"),
        ({"compress": "zip"}, "`compress`"),
        ({"jobs": 0}, "`jobs`"),
        ({"jobs": -1}, "`jobs`"),
        ({"min_driver": "old"}, "old"),
        ({"ptxas": "absent"}, "no ptxas at absent"),
    ],
)
def test_a_wrong_option_is_a_setup_error(options, words):
    with pytest.raises(ptxkit.SetupError, match=words):
        ptxkit.build(BOTH, **{"arch": "sm_90", **options})
