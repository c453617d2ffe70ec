"""Times the link of a CUB algorithm after its Numba operator has changed. It needs no GPU."""

import argparse
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cuda import core
from numba import cuda

import ptxkit

ALGORITHMS = ["reduce", "scan", "sort"]
FORMS = {"ptx": core.ObjectCode.from_ptx, "ltoir": core.ObjectCode.from_ltoir}
LINKERS = {
    "nvJitLink on PTX": (core.Linker, "ptx"),
    "nvJitLink with LTO": (core.Linker, "ltoir"),
    "ptxkit": (ptxkit.Linker, "ptx"),
}


def compile_kernels(nvcc: str, algorithm: str, form: str) -> Any:
    source = Path(__file__).with_name("cub_algorithms.cu")
    linkage = "-dlto" if form == "ltoir" else "-rdc=true"
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, f"kernels.{form}")
        flags = ["-arch=sm_90", linkage, f"-{form}", f"-D{algorithm.upper()}"]
        subprocess.run([nvcc, *flags, source, "-o", output], check=True)
        return FORMS[form](output.read_bytes(), name=algorithm)


def new_operator(algorithm: str) -> Callable[[int, int], int]:
    """Its constant is drawn afresh, so that no cache knows it."""
    key = random.getrandbits(30)

    def less(left: int, right: int) -> int:
        return (left ^ key) < (right ^ key)

    def greatest(left: int, right: int) -> int:
        return right if (left ^ key) < (right ^ key) else left

    return less if algorithm == "sort" else greatest


def compile_operator(operator: Callable[[int, int], int], form: str) -> Any:
    options = {"device": True, "abi": "c", "abi_info": {"abi_name": "op"}, "cc": (9, 0)}
    code, _ = cuda.compile(operator, "int32(int32, int32)", output=form, **options)
    return FORMS[form](code.encode() if form == "ptx" else code, name="operator")


def link_times(algorithm: str, kernels: dict[str, Any]) -> list[float]:
    """The milliseconds that each linker takes with one new operator."""
    operator = new_operator(algorithm)
    operators = {form: compile_operator(operator, form) for form in FORMS}
    times = []
    for linker, form in LINKERS.values():
        options = core.LinkerOptions(arch="sm_90", link_time_optimization=form == "ltoir")
        start = time.perf_counter()
        linker(kernels[form], operators[form], options=options).link("cubin")
        times.append((time.perf_counter() - start) * 1e3)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", default="nvcc", help="no newer than nvJitLink")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--algorithm", action="append", choices=ALGORITHMS)
    args = parser.parse_args()
    algorithms = args.algorithm or ALGORITHMS

    with ThreadPoolExecutor() as pool:
        jobs = {
            (algorithm, form): pool.submit(compile_kernels, args.nvcc, algorithm, form)
            for algorithm in algorithms
            for form in FORMS
        }
    print("| Algorithm |", " | ".join(LINKERS), "| ÷ LTO |\n|---|--:|--:|--:|--:|")
    for algorithm in algorithms:
        kernels = {form: jobs[algorithm, form].result() for form in FORMS}
        _first, *rounds = (link_times(algorithm, kernels) for _ in range(1 + args.rounds))
        plain, lto, ours = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {algorithm} | {plain:.0f} | {lto:.0f} | {ours:.0f} | {ours / lto:.2f} |")


if __name__ == "__main__":
    main()
