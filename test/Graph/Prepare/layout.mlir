// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s --check-prefixes=CHECK,AUTO
// RUN: autosched-opt %s --autosched-prepare=layout=nhwc --autosched-partition | FileCheck %s --check-prefixes=CHECK,NHWC
// RUN: autosched-opt %s --autosched-prepare=layout=nchw --autosched-partition | FileCheck %s --check-prefixes=CHECK,NCHW
// RUN: %python %S/../Inputs/execute.py %t %s

// RUN: not autosched-opt %s --autosched="device=gfx942 layout=chwn" 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: layout must be auto, nchw or nhwc, not 'chwn'

// The first layer reads the argument as it is, so only the result is transposed.
// CHECK-LABEL: func @chain
// AUTO-NEXT:     call @transpose_3x3x4x4{{.*}}(%arg1)
// AUTO-NEXT:     call @conv2d_8x8x4_4_k3s1_tanh(%arg0,
// AUTO-NEXT:     call @conv2d_6x6x4_4_k3s1(
// AUTO-NEXT:     call @transpose_1x4x4x4(
// AUTO-NEXT:     return
// NCHW:          call @conv2d_8x8x4_4_k3s1_nchw_tanh(%arg0,
// NCHW-NEXT:     call @conv2d_6x6x4_4_k3s1_nchw{{[_0-9a-f]*}}(
// NCHW-NEXT:     return
func.func @chain(%x: tensor<1x4x8x8xf32>, %w: tensor<4x4x3x3xf32> {autosched.parameter}) -> tensor<1x4x4x4xf32> {
  %large = arith.constant dense<0.0> : tensor<1x4x6x6xf32>
  %small = arith.constant dense<0.0> : tensor<1x4x4x4xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x4x8x8xf32>, tensor<4x4x3x3xf32>) outs(%large : tensor<1x4x6x6xf32>) -> tensor<1x4x6x6xf32>
  %1 = math.tanh %0 : tensor<1x4x6x6xf32>
  %2 = linalg.conv_2d_nchw_fchw ins(%1, %w : tensor<1x4x6x6xf32>, tensor<4x4x3x3xf32>) outs(%small : tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  return %2 : tensor<1x4x4x4xf32>
}

// One layer does not pay for the transposition of its result.
// CHECK-LABEL: func @alone
// AUTO:          call @conv2d_5x5x2_3_k3s1_nchw(%arg0,
// AUTO-NEXT:     return
// NHWC:          call @conv2d_5x5x2_3_k3s1(%arg0,
// NHWC-NEXT:     call @transpose_1x3x3x3(
func.func @alone(%x: tensor<1x2x5x5xf32>, %w: tensor<3x2x3x3xf32> {autosched.parameter}) -> tensor<1x3x3x3xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x3x3x3xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x2x5x5xf32>, tensor<3x2x3x3xf32>) outs(%zeros : tensor<1x3x3x3xf32>) -> tensor<1x3x3x3xf32>
  return %0 : tensor<1x3x3x3xf32>
}

// Filters that may change between calls are not repacked for so little work.
// CHECK-LABEL: func @unmarked_filters
// AUTO-NEXT:     call @conv2d_7x7x2_2_k3s1_nchw(%arg0, %arg1)
// AUTO-NEXT:     call @conv2d_5x5x2_2_k3s1_nchw(
// AUTO-NEXT:     return
func.func @unmarked_filters(%x: tensor<1x2x7x7xf32>, %w: tensor<2x2x3x3xf32>) -> tensor<1x2x3x3xf32> {
  %large = arith.constant dense<0.0> : tensor<1x2x5x5xf32>
  %small = arith.constant dense<0.0> : tensor<1x2x3x3xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x2x7x7xf32>, tensor<2x2x3x3xf32>) outs(%large : tensor<1x2x5x5xf32>) -> tensor<1x2x5x5xf32>
  %1 = linalg.conv_2d_nchw_fchw ins(%0, %w : tensor<1x2x5x5xf32>, tensor<2x2x3x3xf32>) outs(%small : tensor<1x2x3x3xf32>) -> tensor<1x2x3x3xf32>
  return %1 : tensor<1x2x3x3xf32>
}

// CHECK-LABEL: func @channels_last
// AUTO-NEXT:     call @conv1d_9x2_5_k3s1(%arg0, %arg1)
// AUTO-NEXT:     return
// NCHW:          call @conv1d_9x2_5_k3s1_nchw(%arg0, %arg1)
// NCHW-NEXT:     call @transpose_1x7x5(
func.func @channels_last(%x: tensor<1x9x2xf32>, %w: tensor<3x2x5xf32>) -> tensor<1x7x5xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x7x5xf32>
  %0 = linalg.conv_1d_nwc_wcf ins(%x, %w : tensor<1x9x2xf32>, tensor<3x2x5xf32>) outs(%zeros : tensor<1x7x5xf32>) -> tensor<1x7x5xf32>
  return %0 : tensor<1x7x5xf32>
}
