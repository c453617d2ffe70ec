"""What a caller may pass as an input or a list, in the form that the native module takes."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

Contents: TypeAlias = str | bytes | bytearray | memoryview
StrPath: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    """Text or bytes, with the name that diagnostics show for them."""

    name: str
    contents: Contents = field(repr=False)


Input: TypeAlias = StrPath | Contents | Source
"""A path, PTX text, the bytes of any file that `ptx` reads, or a `Source`.

A `str` is text if it has a line break or a `.version` directive, and otherwise a path.
"""

Inputs: TypeAlias = Input | Iterable[Input]
Words: TypeAlias = str | Iterable[str] | None
Paths: TypeAlias = StrPath | Iterable[StrPath] | None
Packed: TypeAlias = tuple[str, bytes | None]

_SINGLE = (str, bytes, bytearray, memoryview, os.PathLike, Source)


def pack_all(inputs: Inputs) -> list[Packed]:
    if isinstance(inputs, _SINGLE):
        return [pack(inputs)]
    # A file would give its lines, and a mapping its keys.
    if not isinstance(inputs, Iterable) or isinstance(inputs, Mapping) or hasattr(inputs, "read"):
        raise _not_an_input(inputs)
    return [pack(each, f"<input {number}>") for number, each in enumerate(inputs, 1)]


def pack(given: Input, name: str = "<input>") -> Packed:
    if isinstance(given, Source):
        return given.name, _to_bytes(given.contents)
    if isinstance(given, os.PathLike) or (isinstance(given, str) and not _is_text(given)):
        path = os.fsdecode(given)
        # The command would take it for standard input.
        return os.path.join(os.curdir, path) if path == "-" else path, None
    return name, _to_bytes(given)


def words(given: Words) -> list[str]:
    if given is None:
        return []
    listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(word, str) for word in listed):
        raise TypeError(f"expected a str or a list of str, not {given!r}")
    return listed


def paths(given: Paths) -> list[StrPath]:
    return [given] if isinstance(given, str | os.PathLike) else list(given or ())


def _is_text(text: str) -> bool:
    return not text or "\n" in text or ".version " in text


def _to_bytes(contents: object) -> bytes:
    if isinstance(contents, str):
        return contents.encode(errors="replace")
    if isinstance(contents, bytes | bytearray | memoryview):
        return bytes(contents)
    raise _not_an_input(contents)


def _not_an_input(given: object) -> TypeError:
    return TypeError(f"an input is a path, text, bytes or a Source, not {type(given).__name__}")
