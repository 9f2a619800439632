// A launch may pass one buffer twice to a kernel that copies it to LDS.

// RUN: autosched-opt %s --autosched-lower=device=sm_80 | FileCheck %s
// CHECK: cp.async

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @copy(%a: memref<4xf32>, %b: memref<4xf32>) workgroup(%tile: memref<8xf32, 3>) kernel {
      %c0 = arith.constant 0 : index
      %c4 = arith.constant 4 : index
      %0 = nvgpu.device_async_copy %a[%c0], %tile[%c0], 4 : memref<4xf32> to memref<8xf32, 3>
      %1 = nvgpu.device_async_copy %b[%c0], %tile[%c4], 4 : memref<4xf32> to memref<8xf32, 3>
      gpu.return
    }
  }
  func.func @main(%x: memref<4xf32>) {
    %c1 = arith.constant 1 : index
    gpu.launch_func @kernels::@copy blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%x : memref<4xf32>, %x : memref<4xf32>)
    return
  }
}
