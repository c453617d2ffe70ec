// A block of 1,024 threads launches only if the callee keeps to -maxrregcount.
#include "check.h"
__device__ float heavy(float *, int);

__global__ void k(float *p, int n) { p[128 + threadIdx.x] = heavy(p, n); }

int main() {
    k<<<1, 1024>>>((float *)managed_ints(2048), 1);
    SYNCHRONIZE();
    puts("ok");
}
