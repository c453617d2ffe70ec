// squares.ptx is this file after `nvcc -ptx -arch=compute_80` of CUDA 13.5.
extern "C" __global__ void test(unsigned *out) {
    out[threadIdx.x] = threadIdx.x * threadIdx.x + 7;
}
