// Calls go from one file to the other and back.
#include "check.h"
__device__ int f(int);

__device__ int back(int x) { return x; }

__global__ void k(int *p) { *p = f(*p); }

int main() {
    int *p = managed_ints();
    *p = 1;
    k<<<1, 1>>>(p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 42);
    cudaFuncAttributes a;
    CHECK(cudaFuncGetAttributes(&a, k));
    puts("ok");
}
