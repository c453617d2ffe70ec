"""Making numba-cuda link through ptxkit.

It has no hook for that, so two private names are replaced: the `Linker` that its driver module
takes from cuda.core, and the method that chooses between LTO IR and PTX for a kernel.
"""

import functools
import inspect
import re
import threading
from typing import Any

from ._cuda_core import Linker, holds_lto_ir
from ._diagnostics import SetupError

_OLDEST, _NEWEST = (0, 26), (0, 30)

_lock = threading.Lock()
_replaced: list[tuple[object, str, object]] = []


def patch_numba(*, aggressive: bool = False) -> None:
    """Makes numba-cuda link the kernels that it compiles from now on through ptxkit.

    Calls into PTX libraries are then inlined. A kernel that links LTO IR still goes to nvJitLink.

    Args:
        aggressive: Optimises as freely as LTO. Rounding and the largest block size may change.

    Raises:
        SetupError: numba-cuda is missing, or of a version that ptxkit does not know.
    """
    driver, library = _numba_internals()
    with _lock:
        _restore()
        link_all = library._link_all

        @functools.wraps(link_all)
        def link_all_as_ptx(self: Any, linker: Any, cc: Any, ignore_nonlto: bool = False) -> None:
            # `ignore_nonlto` is for `inspect_lto_ptx`, which asks for LTO outright.
            if linker.lto and not ignore_nonlto:
                linker.lto = any(map(_is_lto_ir, self._linking_files))
            link_all(self, linker, cc, ignore_nonlto)

        _replaced.extend([(driver, "Linker", driver.Linker), (library, "_link_all", link_all)])
        driver.Linker = functools.partial(Linker, aggressive=aggressive)
        library._link_all = link_all_as_ptx


def unpatch_numba() -> None:
    """Undoes `patch_numba`, for the kernels that are compiled from now on."""
    with _lock:
        _restore()


def _restore() -> None:
    while _replaced:
        setattr(*_replaced.pop())


def _numba_internals() -> tuple[Any, Any]:
    from importlib import metadata  # It is slow to import.

    known = "{}.{} to {}.{}".format(*_OLDEST, *_NEWEST)
    try:
        version = metadata.version("numba-cuda")
    except metadata.PackageNotFoundError:
        raise SetupError(f"patch_numba needs numba-cuda {known}, and none is installed") from None
    if not _OLDEST <= tuple(map(int, re.findall(r"\d+", version)[:2])) <= _NEWEST:
        raise SetupError(
            f"patch_numba needs numba-cuda {known}, and {version} is installed. With any version, "
            "ptxkit.build can link the PTX that numba.cuda.compile returns."
        )

    from numba import cuda

    if cuda.config.ENABLE_CUDASIM:
        raise SetupError("Numba's CUDA simulator is on, and it links nothing")

    from numba.cuda.codegen import CUDACodeLibrary
    from numba.cuda.cudadrv import driver

    link_all = getattr(CUDACodeLibrary, "_link_all", None)
    parameters = list(inspect.signature(link_all).parameters) if link_all else None
    if parameters != ["self", "linker", "cc", "ignore_nonlto"] or not hasattr(driver, "Linker"):
        raise SetupError(f"numba-cuda {version} does not link in the way that ptxkit knows")
    return driver, CUDACodeLibrary


def _is_lto_ir(file: Any) -> bool:
    """`file` is a path, or one of Numba's `LinkableCode` objects."""
    from numba import cuda

    if isinstance(file, str):
        return file.endswith(".ltoir") or (
            not file.endswith((".ptx", ".cu")) and holds_lto_ir(file)
        )
    is_container = isinstance(file, cuda.Fatbin | cuda.Object | cuda.Archive)
    return isinstance(file, cuda.LTOIR) or (is_container and holds_lto_ir(file.data))
