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
  DPP(0x130, 15, 15, false); // wave_shl:1
  DPP(0x134, 15, 15, false); // wave_rol:1
  DPP(0x138, 15, 15, false); // wave_shr:1
  DPP(0x13c, 15, 15, false); // wave_ror:1
  DPP(0x140, 5, 15, false);  // row_mirror
  DPP(0x141, 15, 6, false);  // row_half_mirror
  DPP(0x142, 10, 15, false); // row_bcast:15
  DPP(0x143, 12, 15, false); // row_bcast:31
}

ROWS(lanes, int) {
  int value = in[lane];
  ROW(__builtin_amdgcn_ds_bpermute(lane * 5 * 4 + 8, value));
  ROW(__builtin_amdgcn_ds_permute((lane + 9) * 4, value));
  ROW(__builtin_amdgcn_ds_swizzle(value, 0x801b));
  ROW(__builtin_amdgcn_ds_swizzle(value, 0x1f | 0x11 << 10));
  ROW(__builtin_amdgcn_readlane(value, 37));
  ulong odd = __builtin_amdgcn_ballot_w64(value & 1);
  ROW(__builtin_amdgcn_mbcnt_hi(odd >> 32, __builtin_amdgcn_mbcnt_lo(odd, 0)));
  if (lane >= 11)
    ROW(__builtin_amdgcn_readfirstlane(value));
}

// The buffer ends in the middle of lane 20's pair.
ROWS(buffer, int) {
  __amdgpu_buffer_rsrc_t resource =
      __builtin_amdgcn_make_buffer_rsrc((void *)in, 0, 41 * 4, 0x27000);
  uint2 pair = __builtin_amdgcn_raw_buffer_load_b64(resource, lane * 8, 0, 0);
  ROW(pair.x);
  ROW(pair.y);
  resource = __builtin_amdgcn_make_buffer_rsrc((void *)(out + 128), 0, 10 * 4,
                                               0x27000);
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

#ifdef __gfx942__
ROWS(dots, int) {
  int a = in[lane], b = in[64 + lane];
  ROW(__builtin_amdgcn_sdot4(a, b, lane, false));
  ROW(__builtin_amdgcn_udot4(a, b, lane, false));
  ROW(__builtin_amdgcn_sdot2(as_short2(a), as_short2(b), a, true));
  half2 x = {lane, 3}, y = {a & 15, b & 15};
  ROW(__builtin_amdgcn_fdot2(x, y, 0.5f * lane, false) * 2);
  ROW(__builtin_amdgcn_fdot2(-x, y, -0.5f * lane, false) * 2);
}
#endif
