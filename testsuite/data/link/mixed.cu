// Compiled once by nvcc and once by clang. Each kernel calls the functions of all three compilers.
#ifdef __clang__
#define DEVICE extern "C" __attribute__((device))
#define KERNEL extern "C" __attribute__((global))
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#else
#define DEVICE extern "C" __device__
#define KERNEL extern "C" __global__
#define THREAD threadIdx.x
#endif

DEVICE unsigned from_nvcc(unsigned x, float scale);
DEVICE unsigned from_clang(unsigned x, float scale);
DEVICE unsigned from_numba(unsigned x, float scale);

#ifdef __clang__
DEVICE unsigned from_clang(unsigned x, float scale) { return unsigned(x * scale) + 2000; }
KERNEL void clang_kernel(unsigned *out)
#else
DEVICE unsigned from_nvcc(unsigned x, float scale) { return unsigned(x * scale) + 1000; }
KERNEL void nvcc_kernel(unsigned *out)
#endif
{
    out[THREAD] = from_nvcc(THREAD, 2.0f);
    out[THREAD + 32] = from_clang(THREAD, 3.0f);
    out[THREAD + 64] = from_numba(THREAD, 4.0f);
}
