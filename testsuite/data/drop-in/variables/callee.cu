#include "check.h"
__device__ int g = 5;
__constant__ int c = 6;
__managed__ int m = 7;
__device__ int *pg = &g;
extern const __device__ int cg = 3;
__device__ int never_written = 1;
template <class T> __device__ T tv = T(9);
inline __device__ int iv = 11;

__device__ int sum() { return g + c + m + *pg + cg + tv<int> + iv + never_written; }

template <class T> __global__ void tk(T *p) { *p += 1; }

void other(int *p) { tk<<<1, 1>>>(p); }
