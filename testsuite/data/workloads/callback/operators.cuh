#pragma once
struct Summary { float sum, squares, peak; int peak_index; };
extern "C" {
__device__ Summary summarise(float value, int index);
__device__ Summary combine(Summary a, Summary b);
__device__ int weigh(float *result, float value, float neighbour);
}
