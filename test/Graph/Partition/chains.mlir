// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 entry=long" -o %t
// RUN: autosched-run %t --on=emulator --check=%s

// Two products with no softmax between them are one task only if the first's
// result would dwarf their operands.

!long = tensor<2100x2xf32>
!scores = tensor<2100x2100xf32>

func.func private @scores(%q: !long, %k: tensor<2x2100xf32>) -> !scores {
  %zeros = arith.constant dense<0.0> : !scores
  %0 = linalg.matmul ins(%q, %k : !long, tensor<2x2100xf32>) outs(%zeros : !scores) -> !scores
  %1 = arith.maximumf %0, %zeros : !scores
  return %1 : !scores
}

// CHECK-LABEL: func @long
// CHECK-NEXT:    call @chain_1x2100x2100x2
// CHECK-NEXT:    return
func.func @long(%q: !long, %k: tensor<2x2100xf32>, %v: !long) -> !long {
  %0 = call @scores(%q, %k) : (!long, tensor<2x2100xf32>) -> !scores
  %zeros = arith.constant dense<0.0> : !long
  %1 = linalg.matmul ins(%0, %v : !scores, !long) outs(%zeros : !long) -> !long
  return %1 : !long
}

// CHECK-LABEL: func @returns_scores
// CHECK-NEXT:    call @matmul_2100x2100x2_relu
// CHECK-NEXT:    call @matmul_2100x2x2100
func.func @returns_scores(%q: !long, %k: tensor<2x2100xf32>, %v: !long) -> (!long, !scores) {
  %0 = call @scores(%q, %k) : (!long, tensor<2x2100xf32>) -> !scores
  %1 = linalg.matmul ins(%0, %v : !scores, !long) outs(%v : !long) -> !long
  return %1, %0 : !long, !scores
}

!tokens = tensor<16384x128xf32>
!hidden = tensor<16384x512xf32>

// CHECK-LABEL: func @perceptron
// CHECK-NEXT:    call @matmul_16384x512x128
// CHECK-NEXT:    call @matmul_16384x128x512
func.func @perceptron(%x: !tokens, %up: tensor<128x512xf32>, %down: tensor<512x128xf32>) -> !tokens {
  %zeros = arith.constant dense<0.0> : !hidden
  %0 = linalg.matmul ins(%x, %up : !tokens, tensor<128x512xf32>) outs(%zeros : !hidden) -> !hidden
  %1 = linalg.matmul ins(%0, %down : !hidden, tensor<512x128xf32>) outs(%x : !tokens) -> !tokens
  return %1 : !tokens
}

// CHECK: func private @chain_1x2100x2100x2{{.*}} flops = 35280000>
