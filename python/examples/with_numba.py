"""A Numba kernel calls a function in a PTX library, and ptxkit inlines it."""

from pathlib import Path
from typing import Any

import numpy
from numba import cuda

import ptxkit

ptxkit.patch_numba()

library = str(Path(__file__).with_name("library.ptx"))
scale_and_add = cuda.declare_device("scale_and_add", "f4(f4, f4, f4)", link=library, abi="c")


@cuda.jit
def saxpy(a: float, x: Any, y: Any) -> None:
    index = cuda.grid(1)
    y[index] = scale_and_add(a, x[index], y[index])


x = cuda.to_device(numpy.arange(4, dtype=numpy.float32))
y = cuda.to_device(numpy.ones(4, dtype=numpy.float32))
saxpy[1, x.size](numpy.float32(2), x, y)
print(y.copy_to_host())  # [1. 3. 5. 7.]
