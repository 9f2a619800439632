// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: %python %S/../Inputs/execute.py %t %s

#rows = affine_map<(m, n, k) -> (m, k)>
#columns = affine_map<(m, n, k) -> (n, k)>
#result = affine_map<(m, n, k) -> (m, n)>
#all = affine_map<(m, n) -> (m, n)>
#column = affine_map<(m, n) -> (n)>

// CHECK-LABEL: func @columns_innermost
// CHECK-NEXT:    call @transpose_8x6(%arg1)
// CHECK-NEXT:    call @matmul_4x6x8(%arg0,
func.func @columns_innermost(%x: tensor<4x8xf32>, %w: tensor<6x8xf32> {autosched.parameter}) -> tensor<4x6xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x6xf32>
  %0 = linalg.matmul indexing_maps = [#rows, #columns, #result] ins(%x, %w : tensor<4x8xf32>, tensor<6x8xf32>) outs(%zeros : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}

// CHECK-LABEL: func @one_row
// CHECK-NEXT:    call @matmul_1x6x8_tb(%arg0, %arg1)
func.func @one_row(%x: tensor<1x8xf32>, %w: tensor<6x8xf32> {autosched.parameter}) -> tensor<1x6xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x6xf32>
  %empty = tensor.empty() : tensor<8x6xf32>
  %0 = linalg.transpose ins(%w : tensor<6x8xf32>) outs(%empty : tensor<8x6xf32>) permutation = [1, 0]
  %1 = linalg.matmul ins(%x, %0 : tensor<1x8xf32>, tensor<8x6xf32>) outs(%zeros : tensor<1x6xf32>) -> tensor<1x6xf32>
  return %1 : tensor<1x6xf32>
}

// CHECK-LABEL: func @batch_with_one_matrix
// CHECK-NEXT:    call @matmul_12x5x8(%arg0, %arg1)
func.func @batch_with_one_matrix(%x: tensor<6x2x8xf32>, %w: tensor<8x5xf32>) -> tensor<6x2x5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<6x2x5xf32>
  %empty = tensor.empty() : tensor<2x3x8x5xf32>
  %0 = linalg.broadcast ins(%w : tensor<8x5xf32>) outs(%empty : tensor<2x3x8x5xf32>) dimensions = [0, 1]
  %1 = tensor.collapse_shape %0 [[0, 1], [2], [3]] : tensor<2x3x8x5xf32> into tensor<6x8x5xf32>
  %2 = linalg.batch_matmul ins(%x, %1 : tensor<6x2x8xf32>, tensor<6x8x5xf32>) outs(%zeros : tensor<6x2x5xf32>) -> tensor<6x2x5xf32>
  return %2 : tensor<6x2x5xf32>
}

// CHECK-LABEL: func @batch_norm
// CHECK:         call @matmul_3x7x8_sub_scale_bias(%arg0, %arg1,
// CHECK-NEXT:    return
func.func @batch_norm(%x: tensor<3x8xf32>, %w: tensor<8x7xf32> {autosched.parameter},
    %bias: tensor<7xf32> {autosched.parameter}, %mean: tensor<7xf32> {autosched.parameter},
    %variance: tensor<7xf32> {autosched.parameter}, %beta: tensor<7xf32> {autosched.parameter}) -> tensor<3x7xf32> {
  %empty = tensor.empty() : tensor<3x7xf32>
  %0 = linalg.broadcast ins(%bias : tensor<7xf32>) outs(%empty : tensor<3x7xf32>) dimensions = [0]
  %1 = linalg.matmul ins(%x, %w : tensor<3x8xf32>, tensor<8x7xf32>) outs(%0 : tensor<3x7xf32>) -> tensor<3x7xf32>
  %2 = linalg.generic {indexing_maps = [#all, #column, #column, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%1, %mean, %variance, %beta : tensor<3x7xf32>, tensor<7xf32>, tensor<7xf32>, tensor<7xf32>) outs(%empty : tensor<3x7xf32>) {
  ^bb0(%a: f32, %m: f32, %v: f32, %b: f32, %out: f32):
    %scale = math.rsqrt %v : f32
    %centred = arith.subf %a, %m : f32
    %scaled = arith.mulf %centred, %scale : f32
    %shifted = arith.addf %scaled, %b : f32
    linalg.yield %shifted : f32
  } -> tensor<3x7xf32>
  return %2 : tensor<3x7xf32>
}

// Adding and subtracting 1.5 * 2^23 rounds to an integer, and must stay.
// CHECK-LABEL: func @rounding
// CHECK-NEXT:    call @matmul_2x3x8_add_sub_scale(%arg0, %arg1, %arg2)
func.func @rounding(%x: tensor<2x8xf32>, %w: tensor<8x3xf32> {autosched.parameter}, %scale: tensor<3xf32> {autosched.parameter}) -> tensor<2x3xf32> {
  %init = arith.constant dense<0.0> : tensor<2x3xf32>
  %large = arith.constant dense<12582912.0> : tensor<2x3xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<2x8xf32>, tensor<8x3xf32>) outs(%init : tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = linalg.broadcast ins(%scale : tensor<3xf32>) outs(%init : tensor<2x3xf32>) dimensions = [0]
  %2 = arith.addf %0, %large : tensor<2x3xf32>
  %3 = arith.subf %2, %large : tensor<2x3xf32>
  %4 = arith.mulf %3, %1 : tensor<2x3xf32>
  return %4 : tensor<2x3xf32>
}

// Narrow weights keep the reduction contiguous.
// CHECK-LABEL: func @zero_points
// CHECK-NEXT:    call @conv2d_2x2x4_3_k1s1_i8(%arg0, %arg1)
func.func @zero_points(%x: tensor<1x2x2x4xi8>, %w: tensor<3x1x1x4xi8> {autosched.parameter}) -> tensor<1x2x2x3xi32> {
  %zero_point = arith.constant -3 : i32
  %zeros = arith.constant dense<0> : tensor<1x2x2x3xi32>
  %0 = linalg.conv_2d_nhwc_fhwc_q ins(%x, %w, %zero_point, %zero_point : tensor<1x2x2x4xi8>, tensor<3x1x1x4xi8>, i32, i32)
      outs(%zeros : tensor<1x2x2x3xi32>) -> tensor<1x2x2x3xi32>
  return %0 : tensor<1x2x2x3xi32>
}
