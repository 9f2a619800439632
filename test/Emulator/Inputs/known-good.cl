// Small kernels of the kinds that networks use. The first argument is the
// output.

#include "opencl.h"

KERNEL(64, 1)
add(global float *c, global const float *a, global const float *b, int n) {
  int i = GROUP_X * 64 + THREAD_X;
  if (i < n)
    c[i] = a[i] + b[i];
}

#define MATMUL(name, Element)                                       \
  KERNEL(16, 16)                                                               \
  name(global float *c, global const Element *a, global const Element *b,      \
       int m, int n, int k) {                                                  \
    local Element aTile[16][16], bTile[16][16];                                \
    int x = THREAD_X, y = THREAD_Y;                                            \
    int row = GROUP_Y * 16 + y, column = GROUP_X * 16 + x;                     \
    float sum = 0;                                                             \
    for (int slab = 0; slab < k; slab += 16) {                                 \
      aTile[y][x] = row < m && slab + x < k ? a[row * k + slab + x] : 0;       \
      bTile[y][x] =                                                            \
          column < n && slab + y < k ? b[(slab + y) * n + column] : 0;         \
      synchronize();                                                               \
      for (int j = 0; j < 16; j++)                                             \
        sum += (float)aTile[y][j] * (float)bTile[j][x];                        \
      synchronize();                                                           \
    }                                                                          \
    if (row < m && column < n)                                                 \
      c[row * n + column] = sum;                                               \
  }

MATMUL(matmul_f32, float)
MATMUL(matmul_f16, half)

// Each thread keeps a 4x4 tile of the result in registers.
KERNEL(64, 1)
matmul_tiled(global float *c, global const float *a, global const float *b,
             int m, int n, int k) {
  local float4 aTile[8][8], bTile[8][8];
  int thread = THREAD_X, x = thread & 7, y = thread >> 3;
  int copyRow = thread >> 1, copyColumn = (thread & 1) * 4;
  float4 sum[4] = {0};
  for (int slab = 0; slab < k; slab += 8) {
    float4 piece = *(global const float4
                         *)&a[(GROUP_Y * 32 + copyRow) * k + slab + copyColumn];
    for (int j = 0; j < 4; j++)
      ((local float *)aTile)[(copyColumn + j) * 32 + copyRow] = piece[j];
    bTile[y][x] =
        *(global const float4 *)&b[(slab + y) * n + GROUP_X * 32 + x * 4];
    synchronize();
    for (int j = 0; j < 8; j++) {
      float4 left = aTile[j][y], right = bTile[j][x];
      for (int i = 0; i < 4; i++)
        sum[i] += left[i] * right;
    }
    synchronize();
  }
  for (int i = 0; i < 4; i++)
    *(global float4
          *)&c[(GROUP_Y * 32 + y * 4 + i) * n + GROUP_X * 32 + x * 4] = sum[i];
}

// A padded 3x3 convolution and a ReLU.
KERNEL(64, 1)
convolve(global float *out, global const float *in, global const float *weights,
         int channels, int height, int width, int filters) {
  int i = GROUP_X * 64 + THREAD_X;
  if (i >= filters * height * width)
    return;
  int x = i % width, y = i / width % height, filter = i / (width * height);
  float sum = 0;
  for (int tap = 0; tap < channels * 9; tap++) {
    int row = y + tap % 9 / 3 - 1, column = x + tap % 3 - 1;
    if (row >= 0 && row < height && column >= 0 && column < width)
      sum += in[(tap / 9 * height + row) * width + column] *
             weights[filter * channels * 9 + tap];
  }
  out[i] = __builtin_fmaxf(sum, 0);
}

static inline float shuffleXor(float value, int mask) {
  return as_float(
      __builtin_amdgcn_ds_bpermute((THREAD_X % WAVE ^ mask) << 2, as_int(value)));
}

KERNEL(64, 1) softmax(global float *out, global const float *in, int n) {
  local float maxima[2], halves[2];
  int thread = THREAD_X;
  global const float *row = in + GROUP_X * n;
  float largest = -1e30f, sum = 0;
  for (int i = thread; i < n; i += 64)
    largest = __builtin_fmaxf(largest, row[i]);
  for (int distance = 16; distance; distance >>= 1)
    largest = __builtin_fmaxf(largest, shuffleXor(largest, distance));
  if (thread % 32 == 0)
    maxima[thread / 32] = largest;
  synchronize();
  largest = __builtin_fmaxf(maxima[0], maxima[1]);
  for (int i = thread; i < n; i += 64)
    sum += __builtin_expf(row[i] - largest);
  for (int distance = 16; distance; distance >>= 1)
    sum += shuffleXor(sum, distance);
  if (thread % 32 == 0)
    halves[thread / 32] = sum;
  synchronize();
  for (int i = thread; i < n; i += 64)
    out[GROUP_X * n + i] =
        __builtin_expf(row[i] - largest) / (halves[0] + halves[1]);
}

#define DPP(value, control)                                                    \
  as_float(__builtin_amdgcn_update_dpp(0, as_int(value), control, 15, 15, true))

static inline float sumOf16Lanes(float sum) {
  sum += DPP(sum, 0xb1);
  sum += DPP(sum, 0x4e);
  sum += DPP(sum, 0x141);
  return sum + DPP(sum, 0x140);
}

KERNEL(64, 1) layer_norm(global half *out, global const half *in) {
  int i = GROUP_X * 64 + THREAD_X;
  float value = in[i], centred = value - sumOf16Lanes(value) / 16;
  out[i] = (half)(centred / __builtin_sqrtf(
                                sumOf16Lanes(centred * centred) / 16 + 1e-5f));
}

KERNEL(64, 1) histogram(global float *out, global const float *in, int n) {
  local int counts[8];
  int thread = THREAD_X, i = GROUP_X * 64 + thread;
  if (thread < 8)
    counts[thread] = 0;
  synchronize();
  if (i < n)
    __scoped_atomic_fetch_add(&counts[(int)(in[i] * 4 + 4) & 7], 1,
                              __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  synchronize();
  if (thread < 8)
    __scoped_atomic_fetch_add(&out[thread], (float)counts[thread],
                              __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

KERNEL(64, 1)
quantized_dot(global int *out, global const char *a, global const char *b,
              int n, int divisor) {
  long i = GROUP_X * 64 + THREAD_X;
  int sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[i * n + k] * b[k];
  long scaled = (long)sum * 100003 / divisor;
  out[i] = scaled > 30000 ? 30000 : scaled < -30000 ? -30000 : scaled;
}

KERNEL(64, 1)
packed_half(global half2 *out, global const half2 *a, global const half2 *b) {
  int i = GROUP_X * 64 + THREAD_X;
  out[i] = __builtin_elementwise_max(a[i] * b[i] + a[i], (half2)0);
}

// One wave multiplies a 16x16 tile. A lane holds `DEPTH` consecutive elements of
// a row of A and of a column of B, and `ROWS` elements of a column of C.
#if defined(__GFX12__) && WAVE == 32
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12
enum { DEPTH = 8, ROWS = 8, ROW_STEP = 1, GROUP_STEP = 8 };
#elif defined(__GFX11__) && WAVE == 32
#define MULTIPLY __builtin_amdgcn_wmma_f32_16x16x16_f16_w32
enum { DEPTH = 16, ROWS = 8, ROW_STEP = 2, GROUP_STEP = 1 };
#elif __has_builtin(__builtin_amdgcn_mfma_f32_16x16x16f16)
#define MULTIPLY(...) __builtin_amdgcn_mfma_f32_16x16x16f16(__VA_ARGS__, 0, 0, 0)
enum { DEPTH = 4, ROWS = 4, ROW_STEP = 1, GROUP_STEP = 4 };
#endif

#ifdef MULTIPLY
KERNEL(WAVE, 1)
matmul_on_cores(global float *c, global const half *a, global const half *b,
                int n, int k) {
  int group = THREAD_X / 16, row = GROUP_Y * 16, line = THREAD_X % 16;
  int column = GROUP_X * 16 + line;
  float __attribute__((ext_vector_type(ROWS))) sum = 0;
  for (int slab = 0; slab < k; slab += 16) {
    int first = slab + group * DEPTH % 16;
    half __attribute__((ext_vector_type(DEPTH))) left, right;
    for (int j = 0; j < DEPTH; j++) {
      left[j] = a[(row + line) * k + first + j];
      right[j] = b[(first + j) * n + column];
    }
    sum = MULTIPLY(left, right, sum);
  }
  for (int i = 0; i < ROWS; i++)
    c[(row + group * GROUP_STEP + i * ROW_STEP) * n + column] = sum[i];
}
#endif
