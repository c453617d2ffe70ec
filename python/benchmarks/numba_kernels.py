"""Times Numba kernels that call a C++ library, which comes as PTX or as LTO IR. It needs a GPU."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cuda import core
from numba import cuda

import ptxkit

THREADS, BLOCK = 1 << 20, 256

logistic = cuda.declare_device("logistic", "f4(f4, f4)")
attraction = cuda.declare_device("attraction", "f4(f4, f4, f4)")
next_random = cuda.declare_device("next_random", "u4(u4)")
in_circle = cuda.declare_device("in_circle", "i4(u4, u4)")


def iterate(values: Any, out: Any) -> None:
    index = cuda.grid(1)
    x = values[index]
    for _ in range(512):
        x = logistic(x, np.float32(2.9))
    out[index] = x


def n_body(values: Any, out: Any) -> None:
    index = cuda.grid(1)
    x, y, force = values[index], values[index ^ 1], np.float32(0)
    for other in range(256):
        dx, dy = values[3 * other] - x, values[3 * other + 1] - y
        force += (dx + dy) * attraction(dx, dy, values[3 * other + 2])
    out[index] = force


def monte_carlo(values: Any, out: Any) -> None:
    index = cuda.grid(1)
    y, hits = np.uint32(index + 1), 0
    for _ in range(256):
        x = next_random(y)
        y = next_random(x)
        hits += in_circle(x, y)
    out[index] = hits


KERNELS = {kernel.__name__: kernel for kernel in [iterate, n_body, monte_carlo]}


def compile_library(form: str, arch: str) -> Any:
    source = Path(__file__).with_name("numba_library.cu").read_text()
    options = core.ProgramOptions(
        arch=arch, relocatable_device_code=True, link_time_optimization=form == "ltoir"
    )
    code = core.Program(source, "c++", options=options).compile(form).code
    return cuda.LTOIR(code) if form == "ltoir" else cuda.PTXSource(code)


def microseconds(kernel: Callable[..., None], *arguments: Any) -> float:
    """The mean of a batch of launches."""
    start, end, launches = cuda.event(), cuda.event(), 10
    # While these run, the timed launches are queued, so Python's share is not counted.
    for _ in range(launches):
        kernel(*arguments)
    start.record()
    for _ in range(launches):
        kernel(*arguments)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) * 1e3 / launches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", action="append", choices=KERNELS)
    names = parser.parse_args().kernel or KERNELS
    arch = "sm_{}{}".format(*cuda.get_current_device().compute_capability)
    ptx, ltoir = compile_library("ptx", arch), compile_library("ltoir", arch)
    values = cuda.to_device(np.random.default_rng(0).random(THREADS, dtype=np.float32))
    signature = "void(f4[::1], f4[::1])"

    print(
        "| Kernel | nvJitLink on PTX | LTO | ptxkit | ÷ LTO | Output |\n|---|--:|--:|--:|--:|---|"
    )
    for name in names:
        versions = [cuda.jit(signature, link=[library])(KERNELS[name]) for library in (ptx, ltoir)]
        ptxkit.patch_numba()
        versions.append(cuda.jit(signature, link=[ptx])(KERNELS[name]))
        ptxkit.unpatch_numba()

        runs = [
            (each[THREADS // BLOCK, BLOCK], cuda.device_array_like(values)) for each in versions
        ]
        rounds = [[microseconds(kernel, values, out) for kernel, out in runs] for _ in range(15)]
        plain, lto, ours = map(min, zip(*rounds, strict=True))
        expected, _, actual = (out.copy_to_host().tobytes() for _, out in runs)
        output = "same" if actual == expected else "differs"
        print(f"| {name} | {plain:.1f} | {lto:.1f} | {ours:.1f} | {ours / lto:.3f} | {output} |")


if __name__ == "__main__":
    main()
