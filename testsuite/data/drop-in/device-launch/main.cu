// A kernel launches one from another file, which takes libcudadevrt.
#include "check.h"
__global__ void child(int *);

__global__ void k(int *p) {
    *p = 1;
    child<<<1, 1>>>(p);
}

int main() {
    int *p = managed_ints();
    k<<<1, 1>>>(p);
    SYNCHRONIZE();
    EXPECT_EQ(*p, 42);
    puts("ok");
}
