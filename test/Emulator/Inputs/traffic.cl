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
