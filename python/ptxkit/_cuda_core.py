"""A linker with the interface of `cuda.core.Linker`."""

from __future__ import annotations

import dataclasses
import functools
import os
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from ._diagnostics import Diagnostic, Error
from ._inputs import Input, Source, pack, words
from ._link import build_cubin, link

if TYPE_CHECKING:
    from cuda.core import LinkerOptions, ObjectCode

_HONOURED = {
    "arch",
    "debug",
    "kernels_used",
    "lineinfo",
    "link_time_optimization",
    "max_register_count",
    "name",
    "no_cache",
    "optimization_level",
    "ptx",
    "ptxas_options",
    "verbose",
}
# nvJitLink too applies these to LTO IR only.
_FOR_LTO_IR = {"fma", "ftz", "prec_div", "prec_sqrt", "split_compile_extended"}
# These allow a smaller output, or change only how the linker runs.
_HINTS = {"numba_debug", "optimize_unused_variables", "split_compile", "time", "variables_used"}


class Linker:
    """Links `cuda.core.ObjectCode` objects as `cuda.core.Linker` does, and inlines across PTX.

    A link with LTO IR, or with an option that ptxkit lacks, is handed to `cuda.core.Linker`, which
    runs nvJitLink. The info log then says why.

    Args:
        object_codes: PTX, cubins, fatbins, host objects, libraries or LTO IR.
        options: cuda.core's `LinkerOptions`. Without an `arch`, that of the current device is used.
        aggressive: Optimises as freely as LTO. Rounding and the largest block size may change.
    """

    def __init__(
        self,
        *object_codes: ObjectCode,
        options: LinkerOptions | None = None,
        aggressive: bool = False,
    ) -> None:
        from cuda import core

        if not object_codes:
            raise ValueError("a link needs at least one ObjectCode")
        for code in object_codes:
            if not isinstance(code, core.ObjectCode):
                raise TypeError(f"expected an ObjectCode, not {type(code).__name__}")
        if isinstance(options, dict):
            options = core.LinkerOptions(**options)
        self._codes = object_codes
        self._options = options or core.LinkerOptions()
        self._aggressive = aggressive
        self._info_log = self._error_log = ""

    def link(self, target_type: str) -> ObjectCode:
        """Links into a `"cubin"`, `"ptx"` or `"ltoir"`.

        Raises:
            ptxkit.Error: The link failed. If it was handed over, cuda.core's exception is raised.
        """
        if self.is_closed:
            raise RuntimeError("this Linker is closed")
        if target_type not in ("cubin", "ptx", "ltoir"):
            raise ValueError(f'the target type is "cubin", "ptx" or "ltoir", not {target_type!r}')
        self._info_log = self._error_log = ""
        if reason := self._reason_to_hand_over(target_type):
            return self._hand_over(target_type, reason)
        try:
            result, warnings = self._cubin() if target_type == "cubin" else self._ptx()
        except Error as error:
            self._error_log = str(error)
            raise
        self._info_log = "\n".join(map(str, warnings))
        return result

    def get_info_log(self) -> str:
        """The warnings and notes of the last link."""
        return self._info_log

    def get_error_log(self) -> str:
        """The errors of the last link."""
        return self._error_log

    def close(self) -> None:
        """Lets go of the inputs. The logs stay."""
        self._codes = ()

    @property
    def is_closed(self) -> bool:
        return not self._codes

    def _reason_to_hand_over(self, target_type: str) -> str | None:
        if target_type == "ltoir":
            return "the output is LTO IR"
        for code in self._codes:
            # Without LTO, nvJitLink too takes the PTX or the cubin that a container has beside it.
            if code.code_type == "ltoir" or (
                self._options.link_time_optimization and holds_lto_ir(code.code)
            ):
                return f"{code.name or 'an input'} holds LTO IR"
        for field in dataclasses.fields(self._options):
            is_set = getattr(self._options, field.name) not in (field.default, False)
            if is_set and field.name not in _HONOURED | _FOR_LTO_IR | _HINTS:
                return f"ptxkit lacks the option {field.name}"
        return None

    def _hand_over(self, target_type: str, reason: str) -> ObjectCode:
        from cuda import core

        self._info_log = f"note: handed over to cuda.core.Linker, because {reason}\n"
        try:
            with closing(core.Linker(*self._codes, options=self._options)) as linker:
                result = linker.link(target_type)
                self._info_log += linker.get_info_log()
                return result
        except Exception as error:
            self._error_log = str(error)
            raise

    def _cubin(self) -> tuple[ObjectCode, tuple[Diagnostic, ...]]:
        from cuda import core

        built = build_cubin(
            self._inputs(),
            arch=self._arch(),
            aggressive=self._aggressive,
            kernels_used=self._options.kernels_used,
            min_driver=_driver_before_cuda_13(),
            ptxas_options=_ptxas_options(self._options),
            cache=not self._options.no_cache,
        )
        return core.ObjectCode.from_cubin(built.cubin, name=self._options.name), built.warnings

    def _ptx(self) -> tuple[ObjectCode, tuple[Diagnostic, ...]]:
        from cuda import core

        arch = self._arch().replace("compute_", "sm_")
        linked = link(self._inputs(), arch=arch, aggressive=self._aggressive)
        code = core.ObjectCode.from_ptx(linked.ptx.encode(), name=self._options.name)
        return code, linked.warnings

    def _inputs(self) -> list[Input]:
        def named(code: ObjectCode) -> Input:
            _, contents = pack(code.code)
            return Source(code.name, contents) if code.name and contents else code.code

        return [named(code) for code in self._codes]

    def _arch(self) -> str:
        from cuda import core

        return self._options.arch or "sm_{}{}".format(*core.Device().compute_capability)


def holds_lto_ir(file: Input) -> bool:
    """Whether a fatbin, host object or archive does. The link will report a missing file."""
    path, contents = pack(file)
    if contents is None and os.path.isfile(path):
        contents = Path(path).read_bytes()
    return _native.holds_lto_ir(contents or b"")


def _ptxas_options(options: LinkerOptions) -> list[str]:
    flags = {"-g": options.debug, "-lineinfo": options.lineinfo, "-v": options.verbose}
    values = {
        "-maxrregcount=": options.max_register_count or None,
        "-O": options.optimization_level,
    }
    return [
        *(flag for flag, is_on in flags.items() if is_on),
        *(f"{name}{value}" for name, value in values.items() if value is not None),
        *words(options.ptxas_options),
    ]


@functools.cache
def _driver_before_cuda_13() -> str | None:
    """The CUDA version of such a driver, which cannot load what ptxas 13 makes."""
    from cuda.bindings import driver

    try:
        _, version = driver.cuDriverGetVersion()
    except RuntimeError:  # There is no driver, and linking needs none.
        return None
    return f"{version // 1000}.{version % 1000 // 10}" if version and version < 13000 else None
