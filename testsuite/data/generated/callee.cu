// Functions that the builder's code calls, and one that calls back, with structs and narrow values.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Sample {
    unsigned char tag;
    short levels[3];
    double weight;
};

struct Colour {
    unsigned char red, green, blue;
};

extern "C" __device__ Colour pick(Sample sample, unsigned at, bool inverts);

extern "C" __device__ Sample reweigh(Sample sample, signed char change, __half factor, __nv_bfloat162_raw pair,
                                     const unsigned *at) {
    const Colour colour = pick(sample, *at, change < 0);
    sample.tag = colour.blue;
    sample.levels[0] = colour.red + change;
    sample.weight = sample.weight * __half2float(factor) + __high2float(__nv_bfloat162(pair));
    return sample;
}

extern "C" __device__ short negated(unsigned short value) { return -value; }
