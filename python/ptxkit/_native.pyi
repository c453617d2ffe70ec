from collections.abc import Mapping
from typing import TypeAlias

from ._inputs import Packed

_Options: TypeAlias = Mapping[str, object]

VERSION: str

def lint(sources: list[Packed], options: _Options) -> str: ...
def link(
    sources: list[Packed], options: _Options, arch: str | None, relocatable: bool, ask_ptxas: bool
) -> tuple[str, str]: ...
def build(
    sources: list[Packed], linking: _Options, options: _Options
) -> tuple[bytes, list[tuple[str, bytes]], str]: ...
def inspect(
    source: Packed, gpu: str | None, driver: str | None, extract: bool
) -> tuple[str, list[bytes]]: ...
def holds_lto_ir(contents: bytes) -> bool: ...
