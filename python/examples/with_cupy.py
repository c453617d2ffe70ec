"""Links two PTX modules, and launches the result with CuPy."""

from pathlib import Path

import cupy

import ptxkit

here = Path(__file__).parent
arch = f"sm_{cupy.cuda.Device().compute_capability}"
built = ptxkit.build([here / "saxpy.ptx", here / "library.ptx"], arch=arch)

module = cupy.cuda.Module()
module.load(built.cubin)

x = cupy.arange(4, dtype=cupy.float32)
y = cupy.ones_like(x)
module.get_function("saxpy")((1,), (x.size,), (cupy.float32(2), x, y))
print(y)  # [1. 3. 5. 7.]
