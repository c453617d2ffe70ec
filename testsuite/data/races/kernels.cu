// Kernels that synchronise in the usual ways. `kernel<N>` lacks its Nth barrier, and `kernel<0>` has them all.
// `main` launches each once, so that `compute-sanitizer --tool racecheck` can judge them.
#include <cooperative_groups.h>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>

#define UNLESS_REMOVED(number, statement) \
  if (Removed != number) statement
#define SYNC(number) UNLESS_REMOVED(number, __syncthreads())
#define SYNC_WARP(number) UNLESS_REMOVED(number, __syncwarp())
#define KERNEL(name) template <int Removed> __global__ void name(const int* in, int* out, int n)
#define BOUNDED(threads, name) \
  template <int Removed> __global__ void __launch_bounds__(threads) name(const int* in, int* out, int n)

extern __shared__ int pool[];

KERNEL(reverse) {
  __shared__ int tile[128];
  int t = threadIdx.x;
  tile[t] = in[blockIdx.x * blockDim.x + t];
  SYNC(1);
  out[t] = tile[127 - t];
}

KERNEL(tree_sum) {
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  pool[t] = i < n ? in[i] : 0;
  SYNC(1);
  for (int step = blockDim.x / 2; step > 0; step /= 2) {
    if (t < step) pool[t] += pool[t + step];
    SYNC(2);
  }
  if (t == 0) out[blockIdx.x] = pool[0];
}

KERNEL(interleaved_sum) {
  __shared__ int partial[256];
  unsigned t = threadIdx.x;
  partial[t] = in[t];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    SYNC(1);
    if (t % (2 * step) == 0) partial[t] += partial[t + step];
  }
  SYNC(2);
  out[t] = partial[0];
}

KERNEL(warp_sums) {
  __shared__ int sums[32];
  int t = threadIdx.x, sum = 0;
  for (int i = t; i < n; i += blockDim.x) sum += in[i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (t % 32 == 0) sums[t / 32] = sum;
  SYNC(1);
  if (t < 32) {
    sum = t < blockDim.x / 32 ? sums[t] : 0;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (t == 0) *out = sum;
  }
}

BOUNDED(64, warp_tail) {
  __shared__ int partial[64];
  int t = threadIdx.x;
  partial[t] = in[t];
  SYNC(1);
  if (t < 32) {
    for (int step = 32; step > 0; step /= 2) {
      int sum = partial[t] + partial[t + step];
      SYNC_WARP(2);
      partial[t] = sum;
      SYNC_WARP(3);
    }
  }
  if (t == 0) *out = partial[0];
}

KERNEL(scan) {
  __shared__ int sums[128];
  int t = threadIdx.x;
  sums[t] = in[t];
  for (int step = 1; step < 128; step *= 2) {
    SYNC(1);
    int before = t >= step ? sums[t - step] : 0;
    SYNC(2);
    sums[t] += before;
  }
  SYNC(3);
  out[t] = sums[t];
}

KERNEL(ping_pong) {
  __shared__ int cells[2][128];
  int t = threadIdx.x, from = 0;
  cells[0][t] = in[t];
  SYNC(1);
  for (int i = 0; i < n / 128; i++, from ^= 1) {
    cells[from ^ 1][t] = cells[from][(t + 1) % 128] + cells[from][(t + 127) % 128];
    SYNC(2);
  }
  out[t] = cells[from][t];
}

KERNEL(transpose) {
  __shared__ int tile[32][33];
  int x = threadIdx.x, y = threadIdx.y;
  for (int row = 0; row < 32; row += 8) tile[y + row][x] = in[(y + row) * 32 + x];
  SYNC(1);
  for (int row = 0; row < 32; row += 8) out[(y + row) * 32 + x] = tile[x][y + row];
}

KERNEL(matrix_product) {
  __shared__ int a[16][16], b[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, sum = 0;
  for (int k = 0; k < n / 16; k += 16) {
    a[y][x] = row < n && k + x < n ? in[row * n + k + x] : 0;
    b[y][x] = in[(k + y) * n + x];
    SYNC(1);
    for (int j = 0; j < 16; j++) sum += a[y][j] * b[j][x];
    SYNC(2);
  }
  out[y * 16 + x] = sum;
}

KERNEL(stencil) {
  __shared__ int line[128 + 6];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t + 3, sum = 0;
  line[t + 3] = in[i];
  if (t < 3) line[t] = in[i - 3], line[t + 131] = in[i + 128];
  SYNC(1);
  for (int j = 0; j <= 6; j++) sum += line[t + j];
  out[i] = sum;
}

KERNEL(histogram) {
  __shared__ int bins[256];
  int t = threadIdx.x;
  for (int i = t; i < 256; i += blockDim.x) bins[i] = 0;
  SYNC(1);
  for (int i = t; i < n; i += blockDim.x) atomicAdd(&bins[in[i] & 255], 1);
  SYNC(2);
  for (int i = t; i < 256; i += blockDim.x) atomicAdd(&out[i], bins[i]);
}

KERNEL(broadcast) {
  __shared__ int value;
  for (int i = 0; i < n / 128; i++) {
    if (threadIdx.x == 0) value = in[i];
    SYNC(1);
    out[threadIdx.x] += value;
    SYNC(2);
  }
}

BOUNDED(128, bitonic) {
  __shared__ int keys[128];
  unsigned t = threadIdx.x;
  keys[t] = in[t];
  SYNC(1);
  for (unsigned k = 2; k <= 128; k *= 2) {
    for (unsigned j = k / 2; j > 0; j /= 2) {
      unsigned other = t ^ j;
      if (other > t && (keys[t] > keys[other]) == ((t & k) == 0)) {
        int own = keys[t];
        keys[t] = keys[other], keys[other] = own;
      }
      SYNC(2);
    }
  }
  out[t] = keys[t];
}

BOUNDED(128, compact) {
  __shared__ int kept[128], count;
  int t = threadIdx.x;
  if (t == 0) count = 0;
  SYNC(1);
  if (in[t] & 1) kept[atomicAdd(&count, 1)] = in[t];
  SYNC(2);
  if (t < count) out[t] = kept[t];
}

BOUNDED(128, gather) {
  __shared__ int table[128];
  int t = threadIdx.x;
  table[t] = in[t];
  SYNC(1);
  int picked = table[in[128 + t] % 128u];
  SYNC(2);
  table[t] = picked;
  SYNC(3);
  out[t] = table[t ^ 1];
}

KERNEL(all_pairs) {
  int t = threadIdx.x, force = 0;
  for (int tile = 0; tile < n; tile += blockDim.x) {
    pool[t] = in[tile + t];
    SYNC(1);
    for (int j = 0; j < blockDim.x; j++) force += pool[j] * (t - j);
    SYNC(2);
  }
  out[t] = force;
}

BOUNDED(64, wavefront) {
  __shared__ int score[65][65];
  int t = threadIdx.x;
  score[0][t + 1] = score[t + 1][0] = in[t];
  if (t == 0) score[0][0] = 0;
  SYNC(1);
  for (int diagonal = 0; diagonal < 64; diagonal++) {
    int y = diagonal - t + 1, x = t + 1;
    if (t <= diagonal) score[y][x] = max(score[y - 1][x], score[y][x - 1]) + score[y - 1][x - 1];
    SYNC(2);
  }
  out[t] = score[1][64 - t];
}

template <int Removed> __device__ __noinline__ int rotate(int* buffer, int value, int by) {
  buffer[threadIdx.x] = value;
  SYNC(1);
  value = buffer[(threadIdx.x + by) % blockDim.x];
  SYNC(2);
  return value;
}

BOUNDED(128, through_calls) {
  __shared__ int buffer[128];
  out[threadIdx.x] = rotate<Removed>(buffer, rotate<Removed>(buffer, in[threadIdx.x], 33), 70);
}

BOUNDED(128, groups) {
  __shared__ int values[128];
  auto block = cooperative_groups::this_thread_block();
  auto warp = cooperative_groups::tiled_partition<32>(block);
  int t = block.thread_rank();
  values[t] = in[t];
  UNLESS_REMOVED(1, warp.sync());
  int neighbour = values[t ^ 1];
  UNLESS_REMOVED(2, block.sync());
  out[t] = neighbour + values[t ^ 64];
}

BOUNDED(128, halves) {
  __shared__ int values[128];
  int t = threadIdx.x;
  values[t] = in[t];
  UNLESS_REMOVED(1, asm volatile("bar.sync %0, 64;" ::"r"(1 + t / 64) : "memory"));
  int mirrored = values[t ^ 63];
  SYNC(2);
  out[t] = mirrored + values[127 - t];
}

// A barrier's two sides go together, as either would hang alone.
BOUNDED(64, producer) {
  __shared__ int slot[32];
  int t = threadIdx.x;
  for (int i = 0; i < n / 128; i++) {
    if (t < 32) {
      slot[t] = in[i * 32 + t];
      UNLESS_REMOVED(1, asm volatile("bar.sync 1, 64;" ::: "memory"));
      UNLESS_REMOVED(2, asm volatile("bar.sync 2, 64;" ::: "memory"));
    } else {
      UNLESS_REMOVED(1, asm volatile("bar.sync 1, 64;" ::: "memory"));
      out[t] += slot[t - 32];
      UNLESS_REMOVED(2, asm volatile("bar.sync 2, 64;" ::: "memory"));
    }
  }
}

__device__ void arrive_and_wait(__mbarrier_t* barrier) {
  __mbarrier_token_t token = __mbarrier_arrive(barrier);
  while (!__mbarrier_test_wait(barrier, token)) {}
}

BOUNDED(128, in_memory) {
  __shared__ int values[128];
  __shared__ __mbarrier_t barrier;
  int t = threadIdx.x;
  if (t == 0) __mbarrier_init(&barrier, 128);
  __syncthreads();
  for (int i = 0; i < n / 128; i++) {
    values[t] = in[i * 128 + t];
    UNLESS_REMOVED(1, arrive_and_wait(&barrier));
    out[t] += values[127 - t];
    UNLESS_REMOVED(2, arrive_and_wait(&barrier));
  }
}

BOUNDED(128, pipeline) {
  __shared__ int stages[2][128];
  int t = threadIdx.x, sum = 0;
  __pipeline_memcpy_async(&stages[0][t], in + t, 4);
  __pipeline_commit();
  for (int i = 0; i < n / 128; i++) {
    __pipeline_memcpy_async(&stages[(i + 1) % 2][t], in + (i + 1) * 128 + t, 4);
    __pipeline_commit();
    UNLESS_REMOVED(1, __pipeline_wait_prior(1));
    SYNC(2);
    sum += stages[i % 2][127 - t];
    SYNC(3);
  }
  __pipeline_wait_prior(0);
  out[t] = sum;
}

// No barrier here matters.
KERNEL(private_slots) {
  __shared__ int counters[4][128];
  int t = threadIdx.x;
  for (int i = 0; i < 4; i++) counters[i][t] = 0;
  SYNC(1);
  for (int i = t; i < n; i += 128) counters[in[i] & 3][t]++;
  SYNC(2);
  out[t] = counters[0][t] + counters[3][t];
}

KERNEL(one_warp) {
  __shared__ int values[32];
  values[threadIdx.x % 32] = in[threadIdx.x];
  SYNC_WARP(1);
  out[threadIdx.x] = values[(threadIdx.x + 1) % 32];
}

KERNEL(two_arrays) {
  int *first = pool, *second = pool + 64, t = threadIdx.x;
  first[t] = in[t];
  second[t] = in[64 + t];
  SYNC(1);
  int value = first[63 - t];
  SYNC(2);
  first[t] = value + second[63 - t];
  SYNC(3);
  out[t] = first[t / 2];
}

#define RUN(name, number, ...) name<number><<<1, dim3(__VA_ARGS__), 4096>>>(in, out, 512);
#define RUN_1(name, ...) RUN(name, 0, __VA_ARGS__) RUN(name, 1, __VA_ARGS__)
#define RUN_2(name, ...) RUN_1(name, __VA_ARGS__) RUN(name, 2, __VA_ARGS__)
#define RUN_3(name, ...) RUN_2(name, __VA_ARGS__) RUN(name, 3, __VA_ARGS__)

int main() {
  static int data[1 << 16];
  unsigned seed = 1;
  for (int& value : data) value = (seed = seed * 1664525 + 1013904223) >> 12;
  int *in, *out;
  cudaMalloc(&in, sizeof data);
  cudaMalloc(&out, sizeof data);
  cudaMemcpy(in, data, sizeof data, cudaMemcpyHostToDevice);
  RUN_1(reverse, 128) RUN_2(tree_sum, 256) RUN_2(interleaved_sum, 256) RUN_1(warp_sums, 256)
  RUN_3(warp_tail, 64) RUN_3(scan, 128) RUN_2(ping_pong, 128) RUN_1(transpose, 32, 8)
  RUN_2(matrix_product, 16, 16) RUN_1(stencil, 128) RUN_2(histogram, 128) RUN_2(broadcast, 128)
  RUN_2(bitonic, 128) RUN_2(compact, 128) RUN_3(gather, 128) RUN_2(all_pairs, 128) RUN_2(wavefront, 64)
  RUN_2(through_calls, 128) RUN_2(groups, 128) RUN_2(halves, 128) RUN_2(producer, 64) RUN_2(in_memory, 128)
  RUN_3(pipeline, 128) RUN_2(private_slots, 128) RUN_1(one_warp, 32) RUN_3(two_arrays, 64)
  return cudaDeviceSynchronize();
}
