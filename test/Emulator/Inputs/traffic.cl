// Kernels whose accesses lie `stride` elements apart from lane to lane.

#include "opencl.h"

#define STRIDED(name, Element)                                                 \
  KERNEL(64, 1)                                                                \
  gather_##name(global Element *out, global const Element *in, int stride) {   \
    out[THREAD_X] = in[THREAD_X * stride];                                     \
  }                                                                            \
  KERNEL(64, 1)                                                                \
  scatter_##name(global Element *out, global const Element *in, int stride) {  \
    volatile local Element shared[2048];                                       \
    shared[THREAD_X * stride] = 1;                                             \
  }

STRIDED(words, int)
STRIDED(quads, int4)

// Only lanes 0 and `other` read, from the same banks.
KERNEL(64, 1)
read_pair(global int4 *out, global const int4 *in, int other) {
  volatile local int4 shared[64];
  shared[THREAD_X] = 1;
  synchronize();
  if (THREAD_X == 0 || THREAD_X == other)
    out[THREAD_X] = shared[THREAD_X == 0 ? 0 : 16];
}
