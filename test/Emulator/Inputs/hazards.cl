// Kernels that are right if `wrong` is 0, and otherwise have one hazard.

#include "opencl.h"

#define LDS(name) volatile local int name[128]
#define BARRIER_IF(condition)                                                  \
  if (condition)                                                               \
  synchronize()

KERNEL(128, 1) read_after_write(global int *out, int wrong) {
  LDS(shared);
  shared[THREAD_X] = 0;
  synchronize();
  shared[THREAD_X] = THREAD_X + 1;
  BARRIER_IF(!wrong);
  if (THREAD_X == 70)
    out[0] = shared[5];
}

KERNEL(128, 1) write_after_read(global int *out, int wrong) {
  LDS(shared);
  shared[THREAD_X] = 1;
  synchronize();
  if (THREAD_X == 5)
    out[0] = shared[70];
  BARRIER_IF(!wrong);
  shared[THREAD_X] = 2;
}

// Waves may write the same value, and neighbouring bytes.
KERNEL(128, 1) write_after_write(global int *out, int wrong) {
  volatile local char shared[4];
  shared[THREAD_X / 64] = THREAD_X / 64;
  shared[2] = wrong ? THREAD_X / 64 : 7;
}

KERNEL(128, 1) atomic_after_write(global int *out, int wrong) {
  local int sum;
  if (THREAD_X == 0)
    sum = wrong;
  BARRIER_IF(!wrong);
  __scoped_atomic_fetch_add(&sum, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  synchronize();
  out[THREAD_X] = sum;
}

KERNEL(128, 1) unwritten_lds(global int *out, int wrong) {
  LDS(shared);
  if (THREAD_X < 128 - wrong)
    shared[THREAD_X] = 1;
  synchronize();
  out[THREAD_X] = shared[127 - THREAD_X];
}

KERNEL(128, 1) copy(global int *restrict out, global const int *restrict in) {
  out[THREAD_X] = in[THREAD_X];
}

KERNEL(128, 1) spread(global int *restrict out, global const int *restrict in) {
  out[THREAD_X] = in[127];
}

// Each loads four words, of which the last matters only if `wrong`.
#define WIDENED(name, qualifier, index, result)                                \
  KERNEL(1, 1) name(global float *restrict out,                                \
                    qualifier float4 *restrict in, int wrong) {                \
    float4 quad = in[index];                                                   \
    __asm__ volatile("" : "+v"(quad));                                         \
    result;                                                                    \
  }
#define LAST (wrong ? quad.w : quad.x)

WIDENED(store_last, volatile global, THREAD_X, *out = LAST)
WIDENED(add_last, volatile global, THREAD_X, *out = quad.x * 3 + LAST)
WIDENED(bound_by_last, volatile global, THREAD_X,
        *out = __builtin_fminf(quad.x, LAST))
WIDENED(branch_on_last, volatile global, THREAD_X, if (LAST > 5) *out = 1)
WIDENED(store_last_scalar, constant, 0, *out = LAST)

#ifdef __GFX12__
#define WAIT_GLOBAL(count) "s_wait_loadcnt " #count "\n"
#define WAIT_LDS(count) "s_wait_dscnt " #count "\n"
#define WAIT_SCALAR(count) "s_wait_kmcnt " #count "\n"
#else
#define WAIT_GLOBAL(count) "s_waitcnt vmcnt(" #count ")\n"
#define WAIT_LDS(count) "s_waitcnt lgkmcnt(" #count ")\n"
#define WAIT_SCALAR WAIT_LDS
#endif

// Issues two loads, waits, and uses the first.
#define USE_FIRST(load, tail, wait, count, kind, address)                      \
  __asm__ volatile(load " %1, %3" tail "\n" load " %2, %3" tail "\n"           \
                   wait(count) "v_mov_b32 %0, %1\n" wait(0)                    \
                   : "=&v"(value), "=&" kind(first), "=&" kind(second)         \
                   : kind(address)                                             \
                   : "memory")

#define WAITS(name, load, tail, wait, enough, tooFew, kind, address)           \
  KERNEL(128, 1) name(global int *out, int wrong) {                            \
    LDS(shared);                                                               \
    shared[THREAD_X] = 1;                                                      \
    synchronize();                                                             \
    int value, first, second;                                                  \
    if (wrong)                                                                 \
      USE_FIRST(load, tail, wait, tooFew, kind, address);                      \
    else                                                                       \
      USE_FIRST(load, tail, wait, enough, kind, address);                      \
    out[THREAD_X] = value;                                                     \
  }

WAITS(wait_global, "flat_load_dword", "", WAIT_GLOBAL, 1, 2, "v", out)
WAITS(wait_lds, "ds_read_b32", "", WAIT_LDS, 1, 2, "v", shared)
// Scalar loads return in any order.
WAITS(wait_scalar, "s_load_dword", ", 0", WAIT_SCALAR, 0, 1, "s",
      __builtin_amdgcn_kernarg_segment_ptr())

// A wave stalls when a counter is full, which completes the oldest load.
#define USE_AFTER(load, later, wait, address)                                  \
  __asm__ volatile(wait(0) load " %1, %3\n.rept " #later "\n"                  \
                   load " %2, %3\n.endr\nv_mov_b32 %0, %1\n" wait(0)           \
                   : "=&v"(value), "=&v"(first), "=&v"(second)                 \
                   : "v"(address)                                              \
                   : "memory")

#define FILLS(name, load, wait, most, address)                                 \
  KERNEL(128, 1) name(global int *out, int wrong) {                            \
    LDS(shared);                                                               \
    shared[THREAD_X] = 1;                                                      \
    synchronize();                                                             \
    int value, first, second;                                                  \
    if (wrong)                                                                 \
      USE_AFTER(load, most - 1, wait, address);                                \
    else                                                                       \
      USE_AFTER(load, most, wait, address);                                    \
    out[THREAD_X] = value;                                                     \
  }

#ifdef __GFX8__
FILLS(fill_global, "flat_load_dword", WAIT_GLOBAL, 15, out)
#else
FILLS(fill_global, "flat_load_dword", WAIT_GLOBAL, 63, out)
#endif
#if WAVE == 64
FILLS(fill_lds, "ds_read_b32", WAIT_LDS, 15, shared)
#else
FILLS(fill_lds, "ds_read_b32", WAIT_LDS, 63, shared)
#endif

#ifdef __gfx942__
// Each wave loads its half of LDS from memory. `right` or `wrongly` then touches
// word `index`. Assembly keeps LLVM from adding waits.
#define LOADS_TO_LDS(name, right, wrongly, index)                              \
  KERNEL(128, 1) name(global int *out, int wrong) {                            \
    LDS(shared);                                                               \
    int value = 0;                                                             \
    if (wrong)                                                                 \
      LOAD_THEN(wrongly, index);                                               \
    else                                                                       \
      LOAD_THEN(right, index);                                                 \
    synchronize();                                                             \
    out[THREAD_X] = 0;                                                         \
  }
#define LOAD_THEN(rest, index)                                                 \
  __asm__ volatile("s_mov_b32 m0, %2\nglobal_load_lds_dword %1, off\n"         \
                   rest WAIT_LDS(0)                                            \
                   : "+v"(value)                                               \
                   : "v"(out),                                                 \
                     "s"(__builtin_amdgcn_readfirstlane((int)&shared[THREAD_X])), \
                     "v"(&shared[index])                                       \
                   : "memory")
#define READ "ds_read_b32 %0, %3\n"
#define WRITE "ds_write_b32 %3, %0\n"
#define BARRIER "s_barrier\n"

LOADS_TO_LDS(read_own_load, WAIT_GLOBAL(0) READ, READ WAIT_GLOBAL(0), THREAD_X)
LOADS_TO_LDS(write_own_load, WAIT_GLOBAL(0) WRITE, WRITE WAIT_GLOBAL(0), THREAD_X)
LOADS_TO_LDS(read_other_load, WAIT_GLOBAL(0) BARRIER READ,
             BARRIER WAIT_GLOBAL(0) READ, 127 - THREAD_X)
#endif

#ifdef __GFX12__
// A barrier does not order what follows its signal.
KERNEL(128, 1) write_after_signal(global int *out, int wrong) {
  LDS(shared);
  shared[THREAD_X] = 1;
  __builtin_amdgcn_s_barrier_signal(-1);
  if (wrong)
    shared[THREAD_X] = 2;
  __builtin_amdgcn_s_barrier_wait(-1);
  out[THREAD_X] = shared[127 - THREAD_X];
}

KERNEL(128, 1) wait_without_signal(global int *out, int wrong) {
  if (!wrong)
    __builtin_amdgcn_s_barrier_signal(-1);
  __builtin_amdgcn_s_barrier_wait(-1);
}
#endif

#ifdef __GFX11__
KERNEL(128, 1) wmma_halves_differ(global float8 *out, int wrong) {
  half16 a = THREAD_X % (wrong ? 32 : 16);
  float8 d = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, a, (float8)0);
  out[THREAD_X % 16] = d;
}
#endif

// Workgroups may write the same value, neighbouring bytes, and atomically.
KERNEL(128, 1) groups_write(global int *out, int wrong) {
  if (THREAD_X == 0) {
    out[1] = wrong ? GROUP_X + 1 : 7;
    ((global char *)out)[8 + GROUP_X] = GROUP_X + 1;
    __atomic_fetch_add(&out[3], 1, __ATOMIC_RELAXED);
  }
}

// Each workgroup writes one word, and reads either that or the other's.
KERNEL(128, 1) groups_read(global int *out, int wrong) {
  volatile global int *words = out + 1;
  if (THREAD_X == 0)
    words[GROUP_X] = words[GROUP_X ^ wrong] + words[5] + 1;
}
