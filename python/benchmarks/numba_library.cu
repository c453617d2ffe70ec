// A device library in Numba's calling convention: the result goes through a pointer, and 0 means success.

extern "C" __device__ int logistic(float* result, float x, float rate) {
    *result = rate * x * (1.0f - x);
    return 0;
}

extern "C" __device__ int attraction(float* result, float dx, float dy, float mass) {
    float inverse = rsqrtf(dx * dx + dy * dy + 0.01f);
    *result = mass * inverse * inverse * inverse;
    return 0;
}

extern "C" __device__ int next_random(unsigned* result, unsigned state) {
    state ^= state << 13;
    state ^= state >> 17;
    *result = state ^ (state << 5);
    return 0;
}

extern "C" __device__ int in_circle(int* result, unsigned x, unsigned y) {
    float u = x * 0x1p-32f, v = y * 0x1p-32f;
    *result = u * u + v * v < 1.0f;
    return 0;
}
