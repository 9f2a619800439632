// RUN: autosched-opt %s --autosched-prepare --autosched-partition --split-input-file | FileCheck %s

// CHECK-LABEL: func @cast_before_contraction
// CHECK-NEXT:    call @matmul_8x8x8(%arg0, %arg1)
// CHECK-NEXT:    return
func.func @cast_before_contraction(%x: tensor<8x8xf16>, %y: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = arith.extf %x : tensor<8x8xf16> to tensor<8x8xf32>
  %1 = linalg.matmul ins(%0, %y : tensor<8x8xf32>, tensor<8x8xf32>) outs(%y : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// CHECK-LABEL: func @exp_before_contraction
// CHECK-NEXT:    %[[EXP:.+]] = call @map_8x8_exp(%arg0)
// CHECK-NEXT:    call @matmul_8x8x8(%[[EXP]], %arg1)
func.func @exp_before_contraction(%x: tensor<8x8xf32>, %y: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = math.exp %x : tensor<8x8xf32>
  %1 = linalg.matmul ins(%0, %y : tensor<8x8xf32>, tensor<8x8xf32>) outs(%y : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// Reading both summands for each product would double the traffic.
// CHECK-LABEL: func @sum_before_contraction
// CHECK-NEXT:    %[[SUM:.+]] = call @map_8x8_add(%arg0, %arg1)
// CHECK-NEXT:    call @matmul_8x8x8(%[[SUM]], %arg1)
func.func @sum_before_contraction(%x: tensor<8x8xf32>, %y: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = arith.addf %x, %y : tensor<8x8xf32>
  %1 = linalg.matmul ins(%0, %y : tensor<8x8xf32>, tensor<8x8xf32>) outs(%y : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// CHECK-LABEL: func @transposes
// CHECK-NEXT:    %[[WEIGHTS:.+]] = call @transpose_8x8(%arg1)
// CHECK-NEXT:    call @matmul_8x8x8(%arg0, %[[WEIGHTS]])
func.func @transposes(%x: tensor<8x8xf32>, %w: tensor<8x8xf32> {autosched.parameter}) -> tensor<8x8xf32> {
  %empty = tensor.empty() : tensor<8x8xf32>
  %0 = linalg.transpose ins(%x : tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) permutation = [1, 0]
  %1 = linalg.transpose ins(%w : tensor<8x8xf32>) outs(%empty : tensor<8x8xf32>) permutation = [1, 0]
  %2 = linalg.matmul ins(%0, %1 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %2 : tensor<8x8xf32>
}

// -----

// CHECK-LABEL: func @bias_as_accumulator
// CHECK-NEXT:    call @matmul_8x8x8(%arg0, %arg1)
// CHECK-NEXT:    return
func.func @bias_as_accumulator(%x: tensor<8x8xf32>, %bias: tensor<8xf32> {autosched.parameter}) -> tensor<8x8xf32> {
  %0 = linalg.broadcast ins(%bias : tensor<8xf32>) outs(%x : tensor<8x8xf32>) dimensions = [0]
  %1 = linalg.matmul ins(%x, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%0 : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// -----

// A row's reductions join the map that reads them.
// CHECK-LABEL: func @softmax_of_rows
// CHECK-NEXT:    call @rows_max_sum_map_4x64_div(%arg0)
// CHECK-NEXT:    return
func.func @softmax_of_rows(%x: tensor<4x64xf32>) -> tensor<4x64xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<4x64xf32>) outs(%x : tensor<4x64xf32>) -> tensor<4x64xf32>
  return %0 : tensor<4x64xf32>
}

// -----

// Those of a column do not. The exponentials are computed twice, not stored.
// CHECK-LABEL: func @softmax
// CHECK-NEXT:    %[[MAX:.+]] = call @max_64_r4(%arg0)
// CHECK-NEXT:    %[[SUM:.+]] = call @sum_64_r4(%arg0, %[[MAX]])
// CHECK-NEXT:    call @map_4x64_div(%arg0, %[[MAX]], %[[SUM]])
func.func @softmax(%x: tensor<4x64xf32>) -> tensor<4x64xf32> {
  %0 = linalg.softmax dimension(0) ins(%x : tensor<4x64xf32>) outs(%x : tensor<4x64xf32>) -> tensor<4x64xf32>
  return %0 : tensor<4x64xf32>
}

// -----

// A division that can trap must not run on padding.
// CHECK-LABEL: func @division_before_pad
// CHECK-NEXT:    %[[QUOTIENT:.+]] = call @map_8_div_i32(%arg0, %arg1)
// CHECK-NEXT:    call @pad_9_i32(%[[QUOTIENT]])
func.func @division_before_pad(%x: tensor<8xi32>, %y: tensor<8xi32>) -> tensor<9xi32> {
  %zero = arith.constant 0 : i32
  %0 = arith.divsi %x, %y : tensor<8xi32>
  %1 = tensor.pad %0 low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<8xi32> to tensor<9xi32>
  return %1 : tensor<9xi32>
}

// -----

// CHECK-LABEL: func @root_with_other_users
// CHECK-NEXT:    %[[BOTH:.+]]:2 = call @matmul_8x8x8_exp(%arg0)
// CHECK-NEXT:    return %[[BOTH]]#1, %[[BOTH]]#0
func.func @root_with_other_users(%x: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = linalg.matmul ins(%x, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
  %1 = math.exp %0 : tensor<8x8xf32>
  return %0, %1 : tensor<8x8xf32>, tensor<8x8xf32>
}
