"""Lints the PTX that Triton makes of a kernel. This needs no GPU."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

import ptxkit


@triton.jit
def halve(values: tl.tensor) -> None:
    addresses = values + tl.arange(0, 128)
    tl.store(addresses, tl.load(addresses).to(tl.float64) / 2)


# A launch, `kernel[grid](...)`, returns a compiled kernel too.
source = triton.compiler.ASTSource(halve, signature={"values": "*fp32"})
compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32))

ptx = ptxkit.Source("halve.ptx", compiled.asm["ptx"])
for diagnostic in ptxkit.lint(ptx, warn="performance"):
    print(diagnostic)
