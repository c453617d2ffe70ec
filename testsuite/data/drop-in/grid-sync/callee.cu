#include "check.h"
#include <cassert>
#include <cooperative_groups.h>

__device__ void step(int *p) {
    atomicAdd(p, 1);
    cooperative_groups::this_grid().sync();
    assert(*p == 256);
}

__device__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
