import dataclasses
import json
from pathlib import Path

import pytest

import ptxkit

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
MISTYPED = HEADER + ".entry k() {\n.reg .b32 a;\n.reg .b64 b;\nadd.s64 b, b, a;\n}\n"
SUSPECT = HEADER + ".entry k() {\n.reg .b64 a;\nst.u64 [a], a;\n}\n"


def test_diagnostics_are_those_of_the_command(ptx):
    Path("k.ptx").write_text(MISTYPED)
    [found] = ptxkit.lint("k.ptx")
    assert (found.severity, found.code, found.line, found.column) == (
        "error",
        "operand-type",
        7,
        15,
    )
    assert found.related[0].line == 5
    assert ptx("lint", "k.ptx").stderr.startswith(f"{found}\n")

    printed = json.loads(ptx("lint", "k.ptx", "--format", "json").stdout)
    fields = json.loads(json.dumps(dataclasses.asdict(found)))
    assert all(printed[name] == value for name, value in fields.items() if name != "rendered")


def test_a_fix_says_what_to_replace():
    [found] = ptxkit.lint(HEADER + "// “quoted”\n")
    assert (found.fix.line, found.fix.replacement.isascii()) == (4, True)


def severities(source, **options):
    return {each.severity for each in ptxkit.lint(source, **options)}


def test_levels_go_from_the_general_to_the_particular():
    rule = ptxkit.lint(SUSPECT)[0].code
    assert severities(SUSPECT) == {"warning"}
    assert severities(SUSPECT, allow="all") == set()
    assert severities(SUSPECT, allow="all", deny=[rule]) == {"error"}
    assert severities(SUSPECT, deny="warnings") == {"error"}
    assert rule not in {each.code for each in ptxkit.lint(SUSPECT, deny="all", allow=rule)}


def test_settings_come_from_the_nearest_file_or_the_given_one():
    Path("ptx.toml").write_text('[lint]\ndeny = ["warnings"]\n')
    Path("quiet.toml").write_text('[lint]\nallow = ["all"]\n')
    assert severities(SUSPECT) == {"error"}
    assert severities(SUSPECT, config=False) == {"warning"}
    assert severities(SUSPECT, config="quiet.toml") == set()
    Path("ptx.toml").write_text("nonsense")
    with pytest.raises(ptxkit.SetupError, match="invalid-config"):
        ptxkit.lint(SUSPECT)


def test_targets_are_checked():
    assert severities(HEADER, arch="sm_80, sm_90") == set()
    assert severities(HEADER, arch=["sm_75"]) == {"error"}


@pytest.mark.parametrize("argument", ["arch", "allow", "warn", "deny"])
def test_a_wrong_option_is_named(argument):
    with pytest.raises(ptxkit.SetupError, match=f"`{argument}`"):
        ptxkit.lint(HEADER, **{argument: "nonsense"})


def test_folders_and_binaries_are_searched():
    Path("kernels").mkdir()
    assert [each.code for each in ptxkit.lint("kernels")] == ["nothing-to-check"]
    fatbin = ptxkit.build(SUSPECT, arch="compute_80").fatbin
    Path("kernels/a.ptx").write_text(MISTYPED)
    Path("kernels/b.fatbin").write_bytes(fatbin)
    Path("kernels/c.fatbin").write_bytes(fatbin[:40])
    files = {each.file for each in ptxkit.lint("kernels")}
    assert files == {"kernels/a.ptx", "kernels/b.fatbin[1.sm_80.ptx]", "kernels/c.fatbin"}
