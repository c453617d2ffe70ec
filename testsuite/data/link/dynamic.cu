// A kernel that launches another from the device, which needs libcudadevrt.a.
extern "C" __device__ unsigned from_nvcc(unsigned x, float scale) { return unsigned(x * scale) + 1000; }

__global__ void child(unsigned *out, unsigned base) { out[32 + threadIdx.x] = base + from_nvcc(threadIdx.x, 2.0f); }

extern "C" __global__ void test(unsigned *out)
{
    out[threadIdx.x] = threadIdx.x;
    if (threadIdx.x == 0)
        child<<<1, 32>>>(out, 7);
}
