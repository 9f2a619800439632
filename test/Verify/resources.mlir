// DEFINE: %{gemm} = %S/../Target/Inputs/gemm.mlir

// RUN: autosched-opt %{gemm} --autosched-lower=device=gfx803 -o %t
// RUN: autosched-opt %t --autosched-verify="device=gfx803 max-scratch-bytes=0 max-spills=0 lds-bytes=8192" -o /dev/null
// RUN: not autosched-opt %t --autosched-verify="device=gfx803 lds-bytes=8191 max-threads=128 max-vgprs=16 max-sgprs=4 min-occupancy=9" 2>&1 | FileCheck %s
// CHECK: error: kernel needs 8192 bytes of LDS, but gfx803 allows 8191 (lds-bytes) in @gemm
// CHECK: error: kernel needs 256 threads per workgroup, but gfx803 allows 128 (max-threads)
// CHECK: error: kernel needs {{[2-9][0-9]}} VGPRs, but gfx803 allows 16 (max-vgprs)
// CHECK: error: kernel needs {{[1-9][0-9]}} SGPRs, but gfx803 allows 4 (max-sgprs)
// CHECK: error: kernel reaches {{[2-8]}} waves per SIMD on gfx803, but must reach 9 (min-occupancy)

// RUN: not autosched-opt %t --autosched-verify=device=gfx942 2>&1 | FileCheck %s --check-prefix=CHIP
// CHIP: error: cannot verify the object of @gemm_module: it is for gfx803, not gfx942

// RUN: sed 's/amdhsa.kernels/amdhsa.damaged/' %t | not autosched-opt --autosched-verify=device=gfx803 2>&1 | FileCheck %s --check-prefix=DAMAGED
// RUN: sed 's/bin = ".*"/bin = "short"/' %t | not autosched-opt --autosched-verify=device=gfx803 2>&1 | FileCheck %s --check-prefix=DAMAGED
// Two of the metadata's keys become maps.
// RUN: sed 's/\\AEamdhsa.kernels/\\80\\01\\80\\01\\AAdsa.kernel/' %t | not autosched-opt --autosched-verify=device=gfx803 2>&1 | FileCheck %s --check-prefix=DAMAGED
// DAMAGED: error: cannot verify the object of @gemm_module

// RUN: autosched-opt %{gemm} --autosched-lower=device=sm_90 | not autosched-opt --autosched-verify="device=sm_90 lds-bytes=100 max-threads=128" 2>&1 | FileCheck %s --check-prefix=PTX
// PTX: error: kernel needs 8192 bytes of LDS, but sm_90 allows 100
// PTX: error: kernel needs 256 threads per workgroup, but sm_90 allows 128

// RUN: not autosched-opt %s --autosched-lower="device=gfx908 max-agprs=8 max-spills=0" 2>&1 | FileCheck %s --check-prefix=HUNGRY
// HUNGRY: error: kernel needs {{16|32}} AGPRs, but gfx908 allows 8 (max-agprs) in @accumulates
// HUNGRY: error: kernel needs {{40[0-9][0-9]}} bytes of scratch per thread, but gfx908 allows 1024 (max-scratch-bytes) in @indexes
// HUNGRY: error: kernel needs {{[1-9][0-9]*}} spilled registers, but gfx908 allows 0 (max-spills) in @spills

gpu.module @matrix {
  gpu.func @accumulates(%a: f32, %c: vector<16xf32>, %out: memref<f32>) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    %0 = amdgpu.mfma 32x32x2 %a * %a + %c blgp = none : f32, f32, vector<16xf32>
    %1 = vector.reduction <add>, %0 : vector<16xf32> into f32
    memref.store %1, %out[] : memref<f32>
    gpu.return
  }
}

gpu.module @stack {
  gpu.func @indexes(%i: index, %j: index, %out: memref<index>) kernel
      attributes {known_block_size = array<i32: 1024, 1, 1>} {
    %table = memref.alloca() : memref<500xindex>
    memref.store %i, %table[%i] : memref<500xindex>
    memref.store %j, %table[%j] : memref<500xindex>
    %t = gpu.thread_id x
    %0 = memref.load %table[%t] : memref<500xindex>
    memref.store %0, %out[] : memref<index>
    gpu.return
  }
}

// With 1024 threads each has 64 VGPRs and 64 AGPRs; this carries 160 values.
gpu.module @pressure {
  gpu.func @spills(%n: index, %data: memref<1024x40x4xf32>) kernel
      attributes {known_block_size = array<i32: 1024, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %pad = arith.constant 0.0 : f32
    %t = gpu.thread_id x
    %first = vector.transfer_read %data[%t, %c0, %c0], %pad : memref<1024x40x4xf32>, vector<40x4xf32>
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%x = %first) -> vector<40x4xf32> {
      %square = arith.mulf %x, %x : vector<40x4xf32>
      scf.yield %square : vector<40x4xf32>
    }
    vector.transfer_write %last, %data[%t, %c0, %c0] : vector<40x4xf32>, memref<1024x40x4xf32>
    gpu.return
  }
}
