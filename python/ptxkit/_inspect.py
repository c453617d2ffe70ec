"""`ptx inspect` as a function."""

import json
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from . import _native
from ._diagnostics import Diagnostic, diagnostics_from
from ._inputs import Input, pack
from ._records import Record, from_record


@dataclass(frozen=True)
class Parameter:
    """A kernel's parameter. PTX gives its `name` and `type`, and a cubin its `offset`."""

    size: int | None
    offset: int | None
    name: str | None
    type: str | None


@dataclass(frozen=True)
class Occupancy:
    """The best occupancy of a kernel on `gpu`, and the launch that reaches it."""

    gpu: str
    percent: float
    block_size: int
    blocks: int
    limited_by: str


@dataclass(frozen=True)
class Kernel:
    """A kernel. Sizes are in bytes. In PTX, all but its name and parameters are `None`."""

    name: str
    parameters: tuple[Parameter, ...]
    registers: int | None
    shared: int | None
    constant: int | None
    stack: int | None
    barriers: int | None
    code_size: int | None
    largest_block: int | None
    occupancy: Occupancy | None


@dataclass(frozen=True)
class Entry:
    """One image of device code.

    `kernels` is `None` for PTX beside cubins, unless the `gpu` that was asked about loads it.
    `chosen_by` lists the GPUs that would load this entry. `contents` takes `extract=True`.
    """

    kind: Literal["cubin", "ptx", "relocatable-ptx", "lto-ir", "unknown"]
    arch: str
    member: str | None
    fatbin: int
    size: int
    stored_size: int
    compression: str
    relocatable: bool
    debug: bool
    ptx_version: str | None
    toolkit: str | None
    chosen_by: tuple[str, ...]
    kernels: tuple[Kernel, ...] | None
    contents: bytes | None = field(repr=False)


@dataclass(frozen=True)
class Gpu:
    """What one GPU would load. If that is nothing, `error` is the driver's error code."""

    gpu: str
    loads: Literal["cubin", "ptx", "nothing"]
    arch: str | None
    error: int | None
    explanation: str


@dataclass(frozen=True)
class Inspection:
    """The result of `inspect`. `str` gives the report that `ptx inspect` prints.

    `diagnostics` has wrong labels and PTX that no driver would load; the latter leaves no `gpus`.
    """

    entries: tuple[Entry, ...]
    gpus: tuple[Gpu, ...]
    diagnostics: tuple[Diagnostic, ...]
    rendered: str = field(repr=False)

    def __str__(self) -> str:
        return self.rendered


def inspect(
    file: Input, *, gpu: str | None = None, driver: str | int | None = None, extract: bool = False
) -> Inspection:
    """Lists the device code in a file, its kernels, and the GPUs that it serves.

    Args:
        file: A fatbin, cubin, PTX, host object, archive, executable or shared library.
        gpu: The one GPU to report on, such as `"sm_90"` or `"H100"`.
        driver: The driver to assume, such as `535` or `"12.4"`.
        extract: Fills `Entry.contents`.

    Raises:
        InputError: The file is damaged, or holds no device code.
        SetupError: An option is wrong, or the file cannot be read.
    """
    driver = None if driver is None else str(driver)
    text, contents = _native.inspect(pack(file), gpu, driver, extract)
    report = json.loads(text)
    entries = [record for record in report["records"] if record["type"] == "entry"]
    return Inspection(
        entries=tuple(_entry(record, data) for record, data in zip_longest(entries, contents)),
        gpus=tuple(from_record(Gpu, each) for each in report["records"] if each["type"] == "gpu"),
        diagnostics=diagnostics_from(report["diagnostics"]),
        rendered=report["text"].rstrip("\n"),
    )


def _entry(record: Record, contents: bytes | None) -> Entry:
    kernels = record["kernels"] and [_kernel(kernel) for kernel in record["kernels"]]
    return from_record(Entry, record, kernels=kernels, contents=contents)


def _kernel(record: Record) -> Kernel:
    occupancy = record.get("occupancy")
    return from_record(
        Kernel,
        record,
        parameters=[from_record(Parameter, parameter) for parameter in record["parameters"]],
        occupancy=occupancy and from_record(Occupancy, occupancy),
    )
