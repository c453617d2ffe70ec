import re
import runpy
from pathlib import Path

import pytest

import ptxkit

PYTHON = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def unpatch():
    yield
    ptxkit.unpatch_numba()


@pytest.mark.parametrize("name", ["with_cupy", "with_cuda_core", "with_numba"])
def test_saxpy_runs(gpu, name, capsys):
    runpy.run_path(PYTHON / "examples" / f"{name}.py")
    assert capsys.readouterr().out == "[1. 3. 5. 7.]\n"


def test_tritons_double_precision_is_found(capsys, monkeypatch, folder):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(folder))
    runpy.run_path(PYTHON / "examples/lint_triton.py")
    printed = capsys.readouterr().out
    assert printed.startswith("warning[double-precision]")
    assert "tl.float64" in printed


def test_the_manual_runs_up_to_where_it_needs_a_gpu(capsys):
    manual = (PYTHON.parent / "docs/python.md").read_text().split("\n## CuPy")[0]
    program = "".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL))
    Path("manual.py").write_text(program)
    runpy.run_path("manual.py")
    promised = re.findall(r"print\(.*\)  # (.*)", program)
    assert promised
    assert capsys.readouterr().out.splitlines() == promised
