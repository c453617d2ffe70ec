#include "check.h"

__device__ int f(int x) { return x + 41; }

__global__ void child(int *p) { *p = f(*p); }
