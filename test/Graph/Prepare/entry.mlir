// RUN: autosched-opt %s --autosched-prepare=entry=kept | FileCheck %s --implicit-check-not=@dropped
// RUN: not autosched-opt %s --autosched-prepare=entry=typo 2>&1 | FileCheck %s --check-prefix=UNKNOWN

// UNKNOWN: entry.mlir:0:0: error: no function named 'typo'; the module defines kept, scalar, dropped

// CHECK: func.func @kept
// CHECK:   call @scalar
func.func private @kept(%x: f32) -> f32 {
  %0 = call @scalar(%x) : (f32) -> f32
  return %0 : f32
}

// CHECK: func.func @scalar
func.func @scalar(%x: f32) -> f32 {
  %0 = call @external(%x) : (f32) -> f32
  return %0 : f32
}

// CHECK: func.func private @external
func.func private @external(f32) -> f32

// What is dropped need not be supported.
func.func @dropped(%x: tensor<?xf32>) -> tensor<?xf32> {
  %0 = math.exp %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}
