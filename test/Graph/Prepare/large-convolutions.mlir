// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: %python %S/../Inputs/execute.py %t %s

// These filters may change between calls, so each call repacks them.
// CHECK-LABEL: func @unmarked_filters
// CHECK-DAG:     %[[FIRST:.*]] = call @transpose_7x7x16(%arg1)
// CHECK-DAG:     %[[SECOND:.*]] = call @transpose_7x7x16(%arg2)
// CHECK:         call @depthwise_conv2d_156x156x16_16_k7s1(%arg0, %[[FIRST]])
// CHECK-NEXT:    call @depthwise_conv2d_150x150x16_16_k7s1(%{{.*}}, %[[SECOND]])
// CHECK-NEXT:    call @transpose_1x16x144x144(
// CHECK-NEXT:    return
func.func @unmarked_filters(%x: tensor<1x16x156x156xf32>, %v: tensor<16x7x7xf32>, %w: tensor<16x7x7xf32>) -> tensor<1x16x144x144xf32> {
  %large = arith.constant dense<0.0> : tensor<1x16x150x150xf32>
  %small = arith.constant dense<0.0> : tensor<1x16x144x144xf32>
  %0 = linalg.depthwise_conv_2d_nchw_chw ins(%x, %v : tensor<1x16x156x156xf32>, tensor<16x7x7xf32>) outs(%large : tensor<1x16x150x150xf32>) -> tensor<1x16x150x150xf32>
  %1 = linalg.depthwise_conv_2d_nchw_chw ins(%0, %w : tensor<1x16x150x150xf32>, tensor<16x7x7xf32>) outs(%small : tensor<1x16x144x144xf32>) -> tensor<1x16x144x144xf32>
  return %1 : tensor<1x16x144x144xf32>
}

// The image's copy has a fourth channel, and the border.
// CHECK-LABEL: func @first_layer
// CHECK-DAG:     %[[IMAGE:.*]] = call @pad_1x346x346x4_f16(%arg0)
// CHECK-DAG:     %[[FILTER:.*]] = call @pad_8x7x7x4_f16(%arg1)
// CHECK-NEXT:    call @conv2d_346x346x4_8_k7s1_f16(%[[IMAGE]], %[[FILTER]])
func.func @first_layer(%x: tensor<1x340x340x3xf16>, %w: tensor<8x7x7x3xf16>) -> tensor<1x340x340x8xf32> {
  %zero = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : tensor<1x340x340x8xf32>
  %padded = tensor.pad %x low[0, 3, 3, 0] high[0, 3, 3, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f16
  } : tensor<1x340x340x3xf16> to tensor<1x346x346x3xf16>
  %0 = linalg.conv_2d_nhwc_fhwc ins(%padded, %w : tensor<1x346x346x3xf16>, tensor<8x7x7x3xf16>) outs(%zeros : tensor<1x340x340x8xf32>) -> tensor<1x340x340x8xf32>
  return %0 : tensor<1x340x340x8xf32>
}

// Here the copies would take longer than they save.
// CHECK-LABEL: func @small_first_layer
// CHECK-NEXT:    call @conv2d_38x38x3_8_k7s1_f16(%arg0, %arg1)
func.func @small_first_layer(%x: tensor<1x38x38x3xf16>, %w: tensor<8x7x7x3xf16>) -> tensor<1x32x32x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x32x32x8xf32>
  %0 = linalg.conv_2d_nhwc_fhwc ins(%x, %w : tensor<1x38x38x3xf16>, tensor<8x7x7x3xf16>) outs(%zeros : tensor<1x32x32x8xf32>) -> tensor<1x32x32x8xf32>
  return %0 : tensor<1x32x32x8xf32>
}
