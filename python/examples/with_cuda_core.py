"""Links two PTX modules with `ptxkit.Linker` in the place of cuda.core's, and launches them."""

from pathlib import Path

import cupy
from cuda.core import Device, LaunchConfig, ObjectCode, launch

import ptxkit

device = Device()
device.set_current()

here = Path(__file__).parent
codes = [ObjectCode.from_ptx(str(here / name)) for name in ["saxpy.ptx", "library.ptx"]]
kernel = ptxkit.Linker(*codes).link("cubin").get_kernel("saxpy")

x = cupy.arange(4, dtype=cupy.float32)
y = cupy.ones_like(x)
config = LaunchConfig(grid=1, block=x.size)
launch(device.default_stream, config, kernel, cupy.float32(2), x.data.ptr, y.data.ptr)
print(y)  # [1. 3. 5. 7.]
