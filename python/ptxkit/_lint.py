"""`ptx lint` as a function."""

import json

from . import _native
from ._diagnostics import Diagnostic, diagnostics_from
from ._inputs import Inputs, StrPath, Words, pack_all, words


def lint(
    inputs: Inputs,
    *,
    arch: Words = None,
    allow: Words = None,
    warn: Words = None,
    deny: Words = None,
    config: StrPath | bool = True,
) -> list[Diagnostic]:
    """Returns what ptxas would refuse, and faults that it lets through. PTX needs no CUDA.

    Args:
        inputs: PTX, folders, CUDA source files, or binaries that hold PTX.
        arch: GPUs that the code must assemble for, such as `"sm_80,sm_90a"`.
        allow: Rules or groups to switch off.
        warn: Rules or groups to report as warnings.
        deny: Rules or groups to report as errors, or `"warnings"` for all warnings.
            Among these three, a rule wins over its group, and a group over `"all"`.
        config: A `ptx.toml`, `True` for the one nearest to each input, or `False` for none.

    Raises:
        SetupError: An option is wrong, or a file cannot be read.
    """
    options = {
        "arch": _split(arch),
        "allow": _split(allow),
        "warn": _split(warn),
        "deny": _split(deny),
        "config_file": None if isinstance(config, bool) else config,
        "nearest_config": config is True,
    }
    return list(diagnostics_from(json.loads(_native.lint(pack_all(inputs), options))))


def _split(lists: Words) -> list[str]:
    return [word.strip() for each in words(lists) for word in each.split(",")]
