#include "check.h"

__device__ int inc(int x) { return x + 1; }

__device__ int dbl(int x) { return 2 * x; }

typedef int (*F)(int);
__device__ F pinc = inc;
__device__ F pdbl = dbl;
__constant__ F chosen = inc;

struct Base {
    __device__ virtual int f() = 0;
};

struct D : Base {
    int v = 33;

    __device__ int f() override { return v; }
};

__global__ void make(Base **b) { *b = new D; }
