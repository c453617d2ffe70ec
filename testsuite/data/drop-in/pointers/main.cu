// Function pointers that pass through the host, and a virtual call.
#include "check.h"
typedef int (*F)(int);
extern __device__ F pinc, pdbl;
extern __constant__ F chosen;

struct Base {
    __device__ virtual int f() = 0;
};

__global__ void make(Base **);

__global__ void k(F f, int *p) { *p = f(*p); }

__global__ void kc(int *p) { *p = chosen(*p); }

__global__ void use(Base **b, int *p) { *p += (*b)->f(); }

int main() {
    F a, b;
    CHECK(cudaMemcpyFromSymbol(&a, pinc, 8));
    CHECK(cudaMemcpyFromSymbol(&b, pdbl, 8));
    int *p = managed_ints();
    *p = 4;
    k<<<1, 1>>>(a, p);
    k<<<1, 1>>>(b, p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 10);
    CHECK(cudaMemcpyToSymbol(chosen, &b, 8));
    kc<<<1, 1>>>(p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 20);
    Base **o = (Base **)managed_ints(2);
    make<<<1, 1>>>(o);
    use<<<1, 1>>>(o, p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 53);
    puts("ok");
}
