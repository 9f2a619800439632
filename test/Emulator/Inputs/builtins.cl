// Instructions that only builtins reach. Each kernel writes rows of 64 results.

#include "opencl.h"

#define ROW(value) out[row++ * 64 + lane] = (value)
#define ROWS(name, Element)                                                    \
  static inline void name##Rows(global Element *, global const Element *, int, \
                                int);                                          \
  KERNEL(64, 1) name(global Element *out, global const Element *in) {          \
    name##Rows(out, in, THREAD_X, 0);                                          \
  }                                                                            \
  static inline void name##Rows(global Element *out, global const Element *in, \
                                int lane, int row)

// Lanes that are not written keep -1.
#define DPP(control, rows, banks, readsZero)                                   \
  ROW(__builtin_amdgcn_update_dpp(-1, in[lane], control, rows, banks,          \
                                  readsZero))

ROWS(dpp, int) {
  DPP(0x1b, 15, 15, false);  // quad_perm:[3,2,1,0]
  DPP(0x103, 15, 15, false); // row_shl:3
  DPP(0x113, 15, 15, true);  // row_shr:3
  DPP(0x125, 15, 15, false); // row_ror:5
  DPP(0x140, 5, 15, false);  // row_mirror
  DPP(0x141, 15, 6, false);  // row_half_mirror
#ifdef RDNA
  DPP(0x155, 15, 15, false); // row_share:5
  DPP(0x169, 15, 15, false); // row_xmask:9
  ROW(__builtin_amdgcn_mov_dpp8(in[lane], 001234567));
  ROW(__builtin_amdgcn_permlane16(-1, in[lane], 0x89abcdef, 0x01234567, 0, 0));
  ROW(__builtin_amdgcn_permlanex16(-1, in[lane], 0x76543210, 0xfedcba98, 0, 0));
#else
  DPP(0x130, 15, 15, false); // wave_shl:1
  DPP(0x134, 15, 15, false); // wave_rol:1
  DPP(0x138, 15, 15, false); // wave_shr:1
  DPP(0x13c, 15, 15, false); // wave_ror:1
  DPP(0x142, 10, 15, false); // row_bcast:15
  DPP(0x143, 12, 15, false); // row_bcast:31
#endif
}

ROWS(lanes, int) {
  int value = in[lane];
  ROW(__builtin_amdgcn_ds_bpermute(lane * 5 * 4 + 8, value));
  ROW(__builtin_amdgcn_ds_permute((lane + 9) * 4, value));
  ROW(__builtin_amdgcn_ds_swizzle(value, 0x801b));
  ROW(__builtin_amdgcn_ds_swizzle(value, 0x1f | 0x11 << 10));
  ROW(__builtin_amdgcn_readlane(value, WAVE - 5));
  ulong odd = __builtin_amdgcn_ballot_w64(value & 1);
  ROW(__builtin_amdgcn_mbcnt_hi(odd >> 32, __builtin_amdgcn_mbcnt_lo(odd, 0)));
  if (lane % WAVE >= 11)
    ROW(__builtin_amdgcn_readfirstlane(value));
}

#ifdef __gfx950__
ROWS(swaps, int) {
  uint2 rows = __builtin_amdgcn_permlane16_swap(in[lane], in[64 + lane], 0, 0);
  uint2 halves = __builtin_amdgcn_permlane32_swap(in[lane], in[64 + lane], 0, 0);
  ROW(rows.x);
  ROW(rows.y);
  ROW(halves.x);
  ROW(halves.y);
}

KERNEL(64, 1) transpose(global int2 *out, global const int2 *in) {
  typedef __attribute__((vector_size(8))) short Shorts;
  typedef __attribute__((vector_size(8))) int Words;
  local int2 shared[64];
  for (int part = 0; part < 2; ++part)
    __builtin_amdgcn_global_load_lds((global int *)in + part * 64 + THREAD_X,
                                     &shared[part * 32], 4, 0, 0);
  synchronize();
  out[THREAD_X] = as_int2(
      __builtin_amdgcn_ds_read_tr16_b64_v4i16((local Shorts *)&shared[THREAD_X]));
  out[64 + THREAD_X] = as_int2(
      __builtin_amdgcn_ds_read_tr8_b64_v2i32((local Words *)&shared[THREAD_X]));
}
#endif

#ifdef BYTE_FLOATS
ROWS(byte_floats, float) {
  int fp8 = __builtin_amdgcn_cvt_pk_fp8_f32(in[lane], -1, 0, false);
  int both = __builtin_amdgcn_cvt_pk_bf8_f32(2, in[lane], fp8, true);
  ROW(both & 0xff);
  ROW(__builtin_amdgcn_cvt_f32_fp8(both, 0));
  ROW(__builtin_amdgcn_cvt_f32_bf8(both, 3));
  ROW(__builtin_amdgcn_cvt_pk_f32_fp8(both, false)[1]);
  ROW(__builtin_amdgcn_cvt_pk_f32_bf8(both, true)[0]);
}
#endif

#ifdef RDNA
#define RAW_BUFFER 0x31027000
#else
#define RAW_BUFFER 0x27000
#endif

// The buffer ends in the middle of lane 20's pair.
ROWS(buffer, int) {
  __amdgpu_buffer_rsrc_t resource =
      __builtin_amdgcn_make_buffer_rsrc((void *)in, 0, 41 * 4, RAW_BUFFER);
  uint2 pair = __builtin_amdgcn_raw_buffer_load_b64(resource, lane * 8, 0, 0);
  ROW(pair.x);
  ROW(pair.y);
  resource = __builtin_amdgcn_make_buffer_rsrc((void *)(out + 128), 0, 10 * 4,
                                               RAW_BUFFER);
  __builtin_amdgcn_raw_buffer_store_b32(lane, resource, lane * 4, 0, 0);
}

ROWS(approximations, float) {
  float x = in[lane];
  ROW(__builtin_exp2f(x));
  ROW(__builtin_expf(x));
  ROW(__builtin_log2f(x));
  ROW(__builtin_logf(x));
  ROW(__builtin_sinf(x));
  ROW(__builtin_cosf(x));
  ROW(__builtin_amdgcn_rsqf(x));
  ROW(__builtin_amdgcn_fractf(x));
}

ROWS(denormals, float) {
  float x = in[lane], y = in[64 + lane];
  ROW(x * y);
  ROW(x + x);
  ROW(x * y + x);
  ROW(x / y);
}

#ifdef DOTS
ROWS(dots, int) {
  int a = in[lane], b = in[64 + lane];
#if defined(__GFX11__) || defined(__GFX12__)
  ROW(__builtin_amdgcn_sudot4(true, a, true, b, lane, false));
  ROW(__builtin_amdgcn_sudot4(true, a, false, b, a, true));
#else
  ROW(__builtin_amdgcn_sdot4(a, b, lane, false));
  ROW(__builtin_amdgcn_sdot2(as_short2(a), as_short2(b), a, true));
#endif
  ROW(__builtin_amdgcn_udot4(a, b, lane, false));
  half2 x = {lane, 3}, y = {a & 15, b & 15};
  ROW(__builtin_amdgcn_fdot2(x, y, 0.5f * lane, false) * 2);
  ROW(__builtin_amdgcn_fdot2(-x, y, -0.5f * lane, false) * 2);
}
#endif
