// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s

!data = tensor<5x12xf32>
!weights = tensor<12x7xf32>
!result = tensor<5x7xf32>

func.func private @product(%x: !data, %w: !weights) -> !result {
  %zeros = arith.constant dense<0.0> : !result
  %0 = linalg.matmul ins(%x, %w : !data, !weights) outs(%zeros : !result) -> !result
  return %0 : !result
}

func.func private @sum(%x: !result) -> tensor<5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<5xf32>
  %0 = linalg.reduce {arith.addf} ins(%x : !result) outs(%zeros : tensor<5xf32>) dimensions = [1]
  return %0 : tensor<5xf32>
}

// The epilogues differ, and the last weights are computed after the first use.
// CHECK-LABEL: func @three
// CHECK:         call @matmul_5x21x12
// CHECK-NOT:     call @matmul
// CHECK:         return
func.func @three(%x: !data, %u: !weights {autosched.parameter}, %v: !weights {autosched.parameter},
                 %bias: tensor<7xf32> {autosched.parameter})
    -> (tensor<5xf32>, tensor<5xf32>, tensor<5xf32>) {
  %0 = call @product(%x, %u) : (!data, !weights) -> !result
  %first = call @sum(%0) : (!result) -> tensor<5xf32>
  %1 = call @product(%x, %v) : (!data, !weights) -> !result
  %biases = linalg.broadcast ins(%bias : tensor<7xf32>) outs(%1 : !result) dimensions = [0]
  %biased = arith.addf %1, %biases : !result
  %second = call @sum(%biased) : (!result) -> tensor<5xf32>
  %w = arith.subf %u, %v : !weights
  %2 = call @product(%x, %w) : (!data, !weights) -> !result
  %squared = arith.mulf %2, %2 : !result
  %third = call @sum(%squared) : (!result) -> tensor<5xf32>
  return %first, %second, %third : tensor<5xf32>, tensor<5xf32>, tensor<5xf32>
}

// A slice that is returned would need a copy.
// CHECK-LABEL: func @returned
// CHECK-COUNT-2: call @matmul_5x7x12
func.func @returned(%x: !data, %u: !weights {autosched.parameter}, %v: !weights {autosched.parameter})
    -> (!result, !result) {
  %0 = call @product(%x, %u) : (!data, !weights) -> !result
  %1 = call @product(%x, %v) : (!data, !weights) -> !result
  return %0, %1 : !result, !result
}

// These weights would be stacked in every call.
// CHECK-LABEL: func @variable
// CHECK-COUNT-2: call @matmul_5x7x12
func.func @variable(%x: !data, %u: !weights, %v: !weights) -> (tensor<5xf32>, tensor<5xf32>) {
  %0 = call @product(%x, %u) : (!data, !weights) -> !result
  %1 = call @product(%x, %v) : (!data, !weights) -> !result
  %2 = call @sum(%0) : (!result) -> tensor<5xf32>
  %3 = call @sum(%1) : (!result) -> tensor<5xf32>
  return %2, %3 : tensor<5xf32>, tensor<5xf32>
}
