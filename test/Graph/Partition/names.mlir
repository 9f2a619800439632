// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched-prepare=entry=clash --autosched-partition | FileCheck %s --check-prefix=CLASH

// CHECK-LABEL: func @convolution_as_generic
// CHECK-NEXT:    call @conv1d_2x11x4_6_k3s2d2(
func.func @convolution_as_generic(%x: tensor<2x11x4xf32>, %w: tensor<3x4x6xf32>, %y: tensor<2x4x6xf32>) -> tensor<2x4x6xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(n, p, f, k, c) -> (n, k * 2 + p * 2, c)>, affine_map<(n, p, f, k, c) -> (k, c, f)>, affine_map<(n, p, f, k, c) -> (n, p, f)>],
                       iterator_types = ["parallel", "parallel", "parallel", "reduction", "reduction"]}
      ins(%x, %w : tensor<2x11x4xf32>, tensor<3x4x6xf32>) outs(%y : tensor<2x4x6xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %b, %a : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  } -> tensor<2x4x6xf32>
  return %0 : tensor<2x4x6xf32>
}

// CHECK-LABEL: func @depthwise
// CHECK-NEXT:    call @depthwise_conv2d_8x6x4_4_k3x1s1_nchw_f16(
func.func @depthwise(%x: tensor<1x4x8x6xf16>, %w: tensor<4x3x1xf16>, %y: tensor<1x4x6x6xf16>) -> tensor<1x4x6x6xf16> {
  %0 = linalg.depthwise_conv_2d_nchw_chw ins(%x, %w : tensor<1x4x8x6xf16>, tensor<4x3x1xf16>) outs(%y : tensor<1x4x6x6xf16>) -> tensor<1x4x6x6xf16>
  return %0 : tensor<1x4x6x6xf16>
}

// CHECK-LABEL: func @layout_from_maps
// CHECK-NEXT:    call @matmul_2x3x5_ta_tb(
func.func @layout_from_maps(%a: tensor<5x2xf32>, %b: tensor<3x5xf32>, %c: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : tensor<5x2xf32>, tensor<3x5xf32>) outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// CHECK-LABEL: func @zero_points
// CHECK-NEXT:    call @matmul_2x3x5_i8(
func.func @zero_points(%a: tensor<2x5xi8>, %b: tensor<5x3xi8>, %c: tensor<2x3xi32>) -> tensor<2x3xi32> {
  %zero = arith.constant -128 : i32
  %0 = linalg.quantized_matmul ins(%a, %b, %zero, %zero : tensor<2x5xi8>, tensor<5x3xi8>, i32, i32) outs(%c : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %0 : tensor<2x3xi32>
}

// CLASH-LABEL: func @clash
// CLASH-NEXT:    call @map_4_add_[[FIRST:[0-9a-f]{6}]](
// CLASH-NOT:     @map_4_add_[[FIRST]]
// CLASH-NEXT:    call @map_4_add_{{[0-9a-f]+}}(
func.func @clash(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %one = arith.constant dense<1.0> : tensor<4xf32>
  %two = arith.constant dense<2.0> : tensor<4xf32>
  %0 = arith.addf %x, %one : tensor<4xf32>
  %1 = arith.addf %y, %two : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}

// CHECK-LABEL: func @map_4_exp(
// CHECK-NEXT:    call @map_4_exp_{{[0-9a-f]+}}(
func.func @map_4_exp(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = math.exp %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// Zero points are not counted.
// CHECK: func private @matmul_2x3x5_i8({{.*}}flops = 60>
