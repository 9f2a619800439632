// Kernels that show how they were launched.

#include "opencl.h"

// Writes each thread's ids as decimal digits, x last.
kernel void identify(global int *out) {
  int sizeX = __builtin_amdgcn_workgroup_size_x(),
      sizeY = __builtin_amdgcn_workgroup_size_y();
  int width = __builtin_amdgcn_grid_size_x(),
      height = __builtin_amdgcn_grid_size_y();
  int x = GROUP_X * sizeX + THREAD_X, y = GROUP_Y * sizeY + THREAD_Y;
  int z = GROUP_Z * __builtin_amdgcn_workgroup_size_z() + THREAD_Z;
  out[(z * height + y) * width + x] = z * 10000 + y * 100 + x;
}

KERNEL(64, 1) increase(global int *out, int amount) { out[THREAD_X] += amount; }

#ifdef NEEDS_LIBRARY
__attribute__((visibility("default"))) extern constant int libraryTable[];
kernel void look_up(global int *out) { out[0] = libraryTable[0]; }
#endif
