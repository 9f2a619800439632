// Stock MLIR's host code finds the driver that suits its code object.

// REQUIRES: mock-cuda
// RUN: mlir-opt %s --gpu-to-llvm --reconcile-unrealized-casts -o %t
// RUN: env LD_LIBRARY_PATH=%{lib}/mock-cuda mlir-runner %t \
// RUN:   --shared-libs=%{lib}/libAutoschedRuntime.so | FileCheck %s
// CHECK: 9.000000e+00

// RUN: sed s/sm_90/sm_999/ %t | env LD_LIBRARY_PATH=%{lib}/mock-cuda not mlir-runner \
// RUN:   --shared-libs=%{lib}/libAutoschedRuntime.so 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: autosched runtime: error: found no GPU for sm_999

module attributes {gpu.container_module} {
  gpu.binary @kernels [#gpu.object<#nvvm.target, assembly = ".target sm_90 {}">]

  func.func @main() -> f32 {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %count = arith.constant 4 : i32
    %three = arith.constant 3.0 : f32
    %host = memref.alloca() : memref<4xf32>

    %t0 = gpu.wait async
    %device, %t1 = gpu.alloc async [%t0] () : memref<4xf32>
    %t2 = gpu.memset async [%t1] %device, %three : memref<4xf32>, f32
    %address = memref.extract_aligned_pointer_as_index %device : memref<4xf32> -> index
    %t3 = gpu.launch_func async [%t2] @kernels::@multiply
        blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
        args(%address : index, %address : index, %address : index, %address : index, %count : i32)
    %t4 = gpu.wait async [%t3]
    %t5 = gpu.memcpy async [%t4] %host, %device : memref<4xf32>, memref<4xf32>
    %t6 = gpu.dealloc async [%t5] %device : memref<4xf32>
    gpu.wait [%t6]

    %square = memref.load %host[%c1] : memref<4xf32>
    return %square : f32
  }
}
