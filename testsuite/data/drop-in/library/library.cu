#include "check.h"

static __device__ int trip(int x) { return 3 * x; }

typedef int (*F)(int);
__device__ F ptrip = trip;

__global__ void lk(F f, int *p) { *p = f(*p); }

F get() {
    F f;
    CHECK(cudaMemcpyFromSymbol(&f, ptrip, 8));
    return f;
}

void inlib(int *p) { lk<<<1, 1>>>(get(), p); }
