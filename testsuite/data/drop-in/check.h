// Each program prints "ok", or says what differs and fails.
#include <cstdio>
#include <cstdlib>
#define CHECK(x)                                                                                   \
    do {                                                                                           \
        cudaError_t e_ = (x);                                                                      \
        if (e_) {                                                                                  \
            printf("FAIL %s: %s\n", #x, cudaGetErrorName(e_));                                     \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
#define SYNCHRONIZE()                                                                              \
    do {                                                                                           \
        CHECK(cudaGetLastError());                                                                 \
        CHECK(cudaDeviceSynchronize());                                                            \
    } while (0)
#define EXPECT_EQ(a, b)                                                                            \
    do {                                                                                           \
        long a_ = (a), b_ = (b);                                                                   \
        if (a_ != b_) {                                                                            \
            printf("FAIL %s = %ld, not %ld\n", #a, a_, b_);                                        \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static inline int *managed_ints(int n = 1) {
    int *p;
    CHECK(cudaMallocManaged(&p, 4 * n));
    for (int i = 0; i < n; i++)
        p[i] = 0;
    return p;
}
