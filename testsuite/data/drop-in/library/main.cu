// A kernel calls through a pointer that a shared library, linked by itself, gave out.
#include "check.h"
typedef int (*F)(int);
F get();
void inlib(int *);

__device__ int inc(int x) { return x + 1; }

__device__ F pinc = inc;

__global__ void k(F f, int *p) { *p = f(*p); }

int main() {
    int *p = managed_ints();
    *p = 4;
    F a;
    CHECK(cudaMemcpyFromSymbol(&a, pinc, 8));
    k<<<1, 1>>>(a, p);
    inlib(p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 15);
    k<<<1, 1>>>(get(), p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 45);
    puts("ok");
}
