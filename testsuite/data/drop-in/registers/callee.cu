#include "check.h"

__device__ float heavy(float *p, int n) {
    float a[96];
#pragma unroll
    for (int i = 0; i < 96; i++)
        a[i] = p[i];
    for (int r = 0; r < n; r++) {
#pragma unroll
        for (int i = 0; i < 96; i++)
            a[i] = a[i] * a[(i + 1) % 96] + 1;
    }
    float s = 0;
#pragma unroll
    for (int i = 0; i < 96; i++)
        s += a[i];
    return s;
}
