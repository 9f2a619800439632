// A kernel reads workspace that the one before it left unwritten. The runtime
// has filled it with NaN, which the maximum hides.

// RUN: autosched-opt %s --autosched-plan --autosched-lower=device=gfx1100 -o %t.mlir
// RUN: echo 'func.func @ones() -> tensor<f32> { \
// RUN:   %%one = arith.constant dense<1.0> : tensor<f32> return %%one : tensor<f32> }' > %t.original.mlir
// RUN: autosched-run %t.mlir --on=emulator
// RUN: autosched-run %t.mlir --on=emulator --check=%t.original.mlir --hazards=false
// RUN: not autosched-run %t.mlir --on=emulator --check=%t.original.mlir 2>&1 | FileCheck %s
// RUN: not autosched-run %t.mlir --hazards 2>&1 | FileCheck %s
// CHECK: error: {{.*}} kernel 'read_second', {{.*}} unwritten memory: lane 0 reads global address {{.*}} offset 4

gpu.module @writer {
  gpu.func @write_first(%out: memref<2xf32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %first = arith.constant 0 : index
    %one = arith.constant 1.0 : f32
    memref.store %one, %out[%first] : memref<2xf32>
    gpu.return
  }
}

gpu.module @reader {
  gpu.func @read_second(%in: memref<2xf32>, %out: memref<1xf32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %first = arith.constant 0 : index
    %second = arith.constant 1 : index
    %one = arith.constant 1.0 : f32
    %x = memref.load %in[%second] : memref<2xf32>
    %y = arith.maxnumf %x, %one : f32
    memref.store %y, %out[%first] : memref<1xf32>
    gpu.return
  }
}

func.func @ones() -> tensor<f32> {
  %half = autosched.launch @writer::@write_first() : () -> tensor<2xf32>
  %y = autosched.launch @reader::@read_second(%half) : (tensor<2xf32>) -> tensor<f32>
  return %y : tensor<f32>
}
