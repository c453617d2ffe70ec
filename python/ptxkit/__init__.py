"""Check, link and package NVIDIA PTX, inlining across modules.

    built = ptxkit.build(["kernel.ptx", "library.ptx"], arch="sm_90")
    built.cubin

Every call releases the GIL, can be interrupted, and is safe from several threads.
"""

from ._cuda_core import Linker
from ._diagnostics import Diagnostic, Error, Fix, InputError, Related, SetupError
from ._inputs import Input, Source
from ._inspect import Entry, Gpu, Inspection, Kernel, Occupancy, Parameter, inspect
from ._link import Built, Call, Linked, build, link
from ._lint import lint
from ._native import VERSION as __version__
from ._numba import patch_numba, unpatch_numba

__all__ = [
    "Built",
    "Call",
    "Diagnostic",
    "Entry",
    "Error",
    "Fix",
    "Gpu",
    "Input",
    "InputError",
    "Inspection",
    "Kernel",
    "Linked",
    "Linker",
    "Occupancy",
    "Parameter",
    "Related",
    "SetupError",
    "Source",
    "__version__",
    "build",
    "inspect",
    "link",
    "lint",
    "patch_numba",
    "unpatch_numba",
]
