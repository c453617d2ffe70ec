"""`ptx link` and `ptx build` as functions."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from . import _native
from ._diagnostics import Diagnostic, diagnostics_from
from ._inputs import Inputs, Paths, Words, pack_all, paths, words
from ._records import from_record

Inline: TypeAlias = Literal["none", "cross-module", "all"]


@dataclass(frozen=True)
class Call:
    """What became of the calls of one function by another: `"inlined"`, or the reason why not."""

    caller: str
    callee: str | None
    calls: int
    outcome: str


@dataclass(frozen=True)
class Linked:
    """The result of `link`."""

    ptx: str = field(repr=False)
    warnings: tuple[Diagnostic, ...]
    inlining: tuple[Call, ...] = field(repr=False)


@dataclass(frozen=True)
class Built:
    """The result of `build`. `cubins` has the cubin for each target, such as `"sm_90"`."""

    fatbin: bytes = field(repr=False)
    cubins: Mapping[str, bytes] = field(repr=False, hash=False)
    kernels: tuple[str, ...]
    warnings: tuple[Diagnostic, ...]
    inlining: tuple[Call, ...] = field(repr=False)
    ptxas_runs: int

    @property
    def cubin(self) -> bytes:
        """The cubin of a build for one GPU."""
        if len(self.cubins) != 1:
            targets = ", ".join(self.cubins) or "no target"
            raise ValueError(
                f"this build has cubins for {targets}; use .cubins or .fatbin, "
                'or build for one GPU, as in arch="sm_90"'
            )
        return next(iter(self.cubins.values()))


def link(
    inputs: Inputs,
    *,
    arch: str | None = None,
    relocatable: bool = False,
    inline: Inline | None = None,
    no_inline: Words = None,
    aggressive: bool = False,
    keep: Words = None,
    libdevice: bool = False,
    ask_ptxas: bool = True,
) -> Linked:
    """Links modules into one PTX module, inlining across them. It needs no CUDA.

    Args:
        inputs: PTX, or fatbins, host objects and archives that hold PTX.
        arch: The GPU to link for. Every input must suit it, and a fatbin gives its best PTX.
        relocatable: Leaves undefined symbols open, for a later link.
        inline: Which calls to inline. By default those between modules, and none in a debug build.
        no_inline: Names or globs of functions whose calls stay calls.
        aggressive: Optimises as freely as LTO. Rounding and the largest block size may change.
        keep: Names or globs of the only kernels to keep.
        libdevice: Takes undefined `__nv_*` functions from NVIDIA's libdevice.
        ask_ptxas: If there is a ptxas, has it check that inlining keeps the results and launches.

    Raises:
        InputError: An input is invalid, or the inputs do not fit together.
        SetupError: An option is wrong, or a file cannot be read.
    """
    linking = _linking(inline, no_inline, aggressive, keep, libdevice)
    ptx, text = _native.link(pack_all(inputs), linking, arch, relocatable, ask_ptxas)
    report = json.loads(text)
    inlining = tuple(from_record(Call, call) for call in report["inlining"])
    return Linked(ptx, diagnostics_from(report["warnings"]), inlining)


def build(
    inputs: Inputs,
    *,
    arch: Words = None,
    inline: Inline | None = None,
    no_inline: Words = None,
    aggressive: bool = False,
    keep: Words = None,
    libdevice: bool = False,
    inline_report: bool = False,
    min_driver: str | int | None = None,
    compress: Literal["none", "lz4", "zstd"] = "lz4",
    ptxas: Paths = None,
    ptxas_options: Words = None,
    nvcc_options: Words = None,
    jobs: int | None = None,
    cache: bool = True,
) -> Built:
    """Links the inputs, assembles them with ptxas for each target, and packs a fatbin.

    `inline`, `no_inline`, `aggressive`, `keep` and `libdevice` are those of `link`.

    Args:
        inputs: PTX, `.cu` files, folders of either, fatbins, cubins, host objects or archives.
        arch: Targets as for `ptx build --arch`, such as `"sm_90"`, `"8.0;9.0+PTX"` or `"native"`.
        inline_report: Fills `Built.inlining`, which takes time even if nothing has changed.
        min_driver: The oldest driver that must load the result, such as `535` or `"12.2"`.
        compress: How the fatbin's entries are stored.
        ptxas: The ptxas to use instead of searching, or several in order of preference.
        ptxas_options: Arguments for ptxas: a list, or one string that is split as by a shell.
        nvcc_options: The same for nvcc, which compiles `.cu` files.
        jobs: The most tools to run at once. By default, one for each core.
        cache: Whether to use the cache on disk.

    Raises:
        InputError: The linker, nvcc or ptxas refuses the code.
        SetupError: An option is wrong, a tool is missing, or a file cannot be read.
    """
    linking = _linking(inline, no_inline, aggressive, keep, libdevice)
    options = {
        "arch": words(arch),
        "min_driver": None if min_driver is None else str(min_driver),
        "compress": compress,
        "ptxas": paths(ptxas),
        "ptxas_options": _arguments(ptxas_options),
        "nvcc_options": _arguments(nvcc_options),
        "jobs": jobs,
        "cache": cache,
        "inline_report": inline_report,
        "only_cubin": False,
    }
    return _run_build(inputs, linking, options)


def build_cubin(
    inputs: Inputs,
    *,
    arch: str,
    aggressive: bool,
    kernels_used: Words,
    min_driver: str | None,
    ptxas_options: list[str],
    cache: bool,
) -> Built:
    """`build` for `Linker`, which needs one cubin and no PTX for later GPUs."""
    linking = _linking(None, None, aggressive, None, False) | {"kernels_used": words(kernels_used)}
    options = {
        "arch": [arch],
        "min_driver": min_driver,
        "compress": "none",
        "ptxas": [],
        "ptxas_options": ptxas_options,
        "nvcc_options": [],
        "jobs": None,
        "cache": cache,
        "inline_report": False,
        "only_cubin": True,
    }
    return _run_build(inputs, linking, options)


def _run_build(
    inputs: Inputs, linking: Mapping[str, object], options: Mapping[str, object]
) -> Built:
    fatbin, cubins, text = _native.build(pack_all(inputs), linking, options)
    report = json.loads(text)
    return from_record(
        Built,
        report,
        fatbin=fatbin,
        cubins=dict(cubins),
        warnings=diagnostics_from(report["warnings"]),
        inlining=[from_record(Call, call) for call in report["inlining"]],
    )


def _linking(
    inline: Inline | None, no_inline: Words, aggressive: bool, keep: Words, libdevice: bool
) -> dict[str, object]:
    return {
        "inline": inline,
        "no_inline": words(no_inline),
        "aggressive": aggressive,
        "keep": words(keep),
        "libdevice": libdevice,
        "kernels_used": [],
    }


def _arguments(given: Words) -> list[str]:
    return shlex.split(given) if isinstance(given, str) else words(given)
