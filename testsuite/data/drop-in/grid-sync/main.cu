// Grid synchronisation, recursion, and the functions that the driver supplies.
#include "check.h"
__device__ void step(int *);
__device__ int fib(int);

__global__ void k(int *p) {
    step(p);
    if (!blockIdx.x && !threadIdx.x) {
        int *q = (int *)malloc(4);
        *q = fib(*p / 32);
        p[1] = *q;
        free(q);
        printf("%s", "");
    }
}

int main() {
    int *p = managed_ints(2);
    void *a[] = {&p};
    CHECK(cudaLaunchCooperativeKernel((void *)k, 8, 32, a));
    SYNCHRONIZE();
    EXPECT_EQ(p[1], 21);
    puts("ok");
}
