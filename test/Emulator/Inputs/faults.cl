// Kernels that go wrong when the index or count `n` is too large.

#include "opencl.h"

KERNEL(128, 1) write_global(global int *out, int n) {
  out[(long)(GROUP_X * 128 + THREAD_X) + n] = 1;
}

KERNEL(64, 1)
read_scalar(global int *restrict out, global const int *restrict in, int n) {
  out[THREAD_X] = in[n];
}

KERNEL(64, 1) read_lds(global int *out, int n) {
  volatile local int shared[64];
  out[THREAD_X] = shared[THREAD_X + n];
}

KERNEL(64, 1) read_lds_vector(global int4 *out, int n) {
  local int4 shared[65];
  shared[THREAD_X] = THREAD_X;
  synchronize();
  int4 value;
  __asm__ volatile("ds_read_b128 %0, %1\ns_waitcnt lgkmcnt(0)"
                   : "=v"(value)
                   : "v"((local char *)&shared[THREAD_X] + n)
                   : "memory");
  out[THREAD_X] = value;
}

KERNEL(64, 1) read_scratch(global int *out, int n) {
  volatile int array[64];
  out[THREAD_X] = array[THREAD_X + n];
}

KERNEL(64, 1) read_register(global int *out) {
  int value;
  __asm__ volatile("" : "=v"(value));
  out[THREAD_X] = value;
}

KERNEL(128, 1) skip_barrier(global int *out, int n) {
  if (THREAD_X >= n)
    synchronize();
}

KERNEL(64, 1) spin(global int *out, int n) {
  while (((volatile global int *)out)[0] != n) {
  }
}

KERNEL(64, 1) trap(global int *out) { __builtin_trap(); }

KERNEL(64, 1) unknown_opcode(global int *out) {
  __asm__ volatile("v_cubeid_f32 v0, v0, v0, v0");
}

KERNEL(64, 1) unknown_modifier(global int *out) {
  __asm__ volatile("v_add_f32_e64 v0, v0, v0 mul:2");
}

KERNEL(64, 1) unknown_operand(global int *out) {
  __asm__ volatile("s_mov_b32 s0, ttmp0");
}

KERNEL(64, 1) unknown_encoding(global int *out) {
  __asm__ volatile(".long 0xffffffff");
}

KERNEL(64, 1) round_upwards(global int *out) {
  __asm__ volatile("s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 1");
}

KERNEL(64, 1) jump_away(global int *out) {
  __asm__ volatile("s_setpc_b64 exec");
}
