// This links only if the kernel, which nothing launches, is dropped.
#include "check.h"
__device__ int missing(int);

__global__ void never(int *p) { *p = missing(*p); }
