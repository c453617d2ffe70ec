// The host writes variables of every kind that another file reads.
#include "check.h"
extern __device__ int g, never_written;
extern __constant__ int c;
extern __managed__ int m;
__device__ int sum();
void other(int *);
template <class T> __device__ T tv = T(9);
inline __device__ int iv = 11;

template <class T> __global__ void tk(T *p) { *p += 1; }

__global__ void k(int *p) {
    *p = sum();
    m++;
}

int main() {
    int x = 100, *p = managed_ints(), *q;
    CHECK(cudaMemcpyToSymbol(g, &x, 4));
    CHECK(cudaMemcpyToSymbol(c, &x, 4));
    CHECK(cudaMemcpyToSymbol(tv<int>, &x, 4));
    CHECK(cudaMemcpyToSymbol(iv, &x, 4));
    CHECK(cudaGetSymbolAddress((void **)&q, never_written));
    CHECK(cudaMemcpy(q, &x, 4, cudaMemcpyDefault));
    m = 1000;
    k<<<1, 1>>>(p);
    tk<<<1, 1>>>(p);
    other(p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 1605);
    EXPECT_EQ(m, 1001);
    cudaFuncAttributes a;
    CHECK(cudaFuncGetAttributes(&a, k));
    puts("ok");
}
