#include "check.h"
__device__ int back(int);
__device__ int shared_var = 1;

__device__ int f(int x) { return back(x) + 40 + shared_var; }
