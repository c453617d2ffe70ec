import io
import os
from pathlib import Path

import pytest

import ptxkit


@pytest.mark.parametrize(
    "form",
    [
        lambda text: "saxpy.ptx",
        lambda text: Path("saxpy.ptx"),
        lambda text: text.encode(),
        lambda text: bytearray(text.encode()),
        lambda text: memoryview(text.encode()),
        lambda text: ptxkit.Source("mine", text),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: text + "\0",
        lambda text: "// \udce9\n" + text,
        lambda text: " ".join(line for line in text.splitlines() if "//" not in line),
    ],
)
def test_every_form_of_an_input_gives_the_same_result(form, kernel, library):
    assert ptxkit.link(iter([form(kernel), library])).ptx == ptxkit.link([kernel, library]).ptx


@pytest.mark.parametrize("name", ["-", "@list", "a b.ptx", os.fsdecode(b"caf\xe9.ptx")])
def test_any_file_name_is_a_file_name(name, library):
    Path(name).write_text(library)
    assert ptxkit.lint(name) == []
    assert "scale_and_add" in ptxkit.link(name, relocatable=True).ptx
    assert ptxkit.inspect(name).entries[0].kind == "ptx"


@pytest.mark.parametrize("given", [None, 3, [3], [["a.ptx"]], {"a.ptx": ""}, io.StringIO("a\nb")])
def test_other_types_are_refused(given):
    with pytest.raises(TypeError, match="a path, text, bytes or a Source"):
        ptxkit.link(given)


@pytest.mark.parametrize("arch", [90, (9, 0), b"sm_90"])
def test_a_target_is_text(arch, library):
    with pytest.raises(TypeError, match="a str or a list of str"):
        ptxkit.build(library, arch=arch)


@pytest.mark.parametrize("call", [ptxkit.lint, ptxkit.link, ptxkit.build, ptxkit.inspect])
def test_a_missing_file_is_named(call):
    with pytest.raises(ptxkit.SetupError, match=r"absent\.ptx"):
        call("absent.ptx")


@pytest.mark.parametrize("call", [ptxkit.link, ptxkit.build, ptxkit.inspect])
@pytest.mark.parametrize("contents", ["", "__global__ void k() {}\n", b"\x7fELF\x02\x01\x01"])
def test_what_is_not_device_code_is_an_input_error(call, contents):
    with pytest.raises(ptxkit.InputError):
        call(contents)


@pytest.mark.parametrize("call", [ptxkit.link, ptxkit.build])
def test_a_link_needs_inputs(call):
    with pytest.raises(ptxkit.Error, match="input"):
        call([])


def test_inputs_in_memory_are_named_by_position(library):
    found = ptxkit.lint([library, "nonsense\n", ptxkit.Source("mine.ptx", "nonsense")])
    assert {each.file for each in found} == {"<input 2>", "mine.ptx"}
