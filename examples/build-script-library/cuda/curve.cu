// Another file calls this, and the device link inlines it there.
__device__ int curve(int x) { return SLOPE * x + 1; }

extern "C" int slope() { return SLOPE; }
