import json
from pathlib import Path

import pytest

import ptxkit


@pytest.fixture
def built(kernel, library):
    return ptxkit.build([kernel, library], arch="sm_90")


def test_the_report_is_that_of_the_command(built, ptx):
    Path("k.fatbin").write_bytes(built.fatbin)
    found = ptxkit.inspect("k.fatbin")
    assert f"{found}\n" == ptx("inspect", "k.fatbin").stdout
    assert [(each.kind, each.arch) for each in found.entries] == [
        ("cubin", "sm_90"),
        ("ptx", "sm_90"),
    ]

    printed = json.loads(ptx("inspect", "k.fatbin", "--format", "json").stdout.splitlines()[0])
    [kernel] = found.entries[0].kernels
    assert kernel.registers == printed["kernels"][0]["registers"]
    assert [(each.offset, each.size) for each in kernel.parameters] == [(0, 4), (8, 8), (16, 8)]
    assert kernel.occupancy.percent == 100


@pytest.mark.parametrize(
    ("gpu", "loads", "error"),
    [("H100", "cubin", None), ("sm_120", "ptx", None), ("8.0", "nothing", 209)],
)
def test_what_a_gpu_loads(built, gpu, loads, error):
    [row] = ptxkit.inspect(built.fatbin, gpu=gpu, driver=580).gpus
    assert (row.loads, row.error) == (loads, error)


def test_entries_can_be_extracted(built):
    assert ptxkit.inspect(built.fatbin).entries[0].contents is None
    cubin, ptx = ptxkit.inspect(built.fatbin, extract=True).entries
    assert cubin.contents == built.cubin
    [kernel] = ptxkit.inspect(ptx.contents).entries[0].kernels
    assert (kernel.name, kernel.parameters[0].type, kernel.registers) == ("saxpy", ".f32", None)


def test_ptx_that_no_driver_loads_is_reported(kernel):
    found = ptxkit.inspect(kernel.replace("%index, 4", "%absent, 4"))
    assert [each.severity for each in found.diagnostics] == ["error"]
    assert found.gpus == ()
