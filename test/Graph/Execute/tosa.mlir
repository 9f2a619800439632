// What upstream makes of TOSA compiles, runs wholly on the device and agrees.

// RUN: mlir-opt %s -o %t.mlir --pass-pipeline='builtin.module(func.func( \
// RUN:   tosa-optional-decompositions, tosa-to-linalg-named, tosa-to-linalg, \
// RUN:   tosa-to-arith{include-apply-rescale}, tosa-to-tensor, cse))'
// RUN: autosched-opt %t.mlir --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %t.mlir --autosched="device=gfx942 trials=0" -o %t
// RUN: not grep autosched.host_op %t
// RUN: autosched-run %t --on=emulator --check=%t.mlir

// CHECK-LABEL: func @block
func.func @block(%x: tensor<1x8x8x4xf32>, %w: tensor<4x3x3x4xf32> {autosched.parameter},
    %d: tensor<3x3x4x2xf32> {autosched.parameter}, %b: tensor<4xf32> {autosched.parameter},
    %c: tensor<8xf32> {autosched.parameter}) -> tensor<1x4x4x8xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %0 = tosa.conv2d %x, %w, %b, %zero, %zero {acc_type = f32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x8x8x4xf32>, tensor<4x3x3x4xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x8x4xf32>
  %1 = tosa.add %0, %x : (tensor<1x8x8x4xf32>, tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>
  %2 = tosa.clamp %1 {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>
  %3 = tosa.depthwise_conv2d %2, %d, %c, %zero, %zero {acc_type = f32, pad = array<i64: 2, 2, 2, 2>, stride = array<i64: 1, 1>, dilation = array<i64: 2, 2>}
      : (tensor<1x8x8x4xf32>, tensor<3x3x4x2xf32>, tensor<8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x8x8x8xf32>
  %4 = tosa.sigmoid %3 : (tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>
  %5 = tosa.avg_pool2d %4, %zero, %zero {acc_type = f32, kernel = array<i64: 3, 3>, pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x8x8x8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x8xf32>
  return %5 : tensor<1x4x4x8xf32>
}

// CHECK-LABEL: func @from_nchw
func.func @from_nchw(%x: tensor<1x4x6x6xf32>, %w: tensor<4x3x3x4xf32> {autosched.parameter},
    %b: tensor<4xf32> {autosched.parameter}, %s: tensor<1x4x1x1xf32> {autosched.parameter}) -> tensor<1x8x3x3xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.transpose %x {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x4x6x6xf32>) -> tensor<1x6x6x4xf32>
  %1 = tosa.conv2d %0, %w, %b, %zero, %zero {acc_type = f32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x6x6x4xf32>, tensor<4x3x3x4xf32>, tensor<4xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x6x6x4xf32>
  %2 = tosa.transpose %1 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x6x6x4xf32>) -> tensor<1x4x6x6xf32>
  %3 = tosa.mul %2, %s, %shift : (tensor<1x4x6x6xf32>, tensor<1x4x1x1xf32>, tensor<1xi8>) -> tensor<1x4x6x6xf32>
  %4 = tosa.concat %3, %x {axis = 1 : i32} : (tensor<1x4x6x6xf32>, tensor<1x4x6x6xf32>) -> tensor<1x8x6x6xf32>
  %5 = tosa.transpose %4 {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x8x6x6xf32>) -> tensor<1x6x6x8xf32>
  %6 = tosa.max_pool2d %5 {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>} : (tensor<1x6x6x8xf32>) -> tensor<1x3x3x8xf32>
  %7 = tosa.transpose %6 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x3x3x8xf32>) -> tensor<1x8x3x3xf32>
  return %7 : tensor<1x8x3x3xf32>
}

// CHECK-LABEL: func @upsample
func.func @upsample(%x: tensor<1x4x4x3xf32>, %w: tensor<2x4x4x3xf32> {autosched.parameter}, %b: tensor<2xf32> {autosched.parameter}) -> tensor<1x16x16x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %scale = tosa.const_shape {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %none = tosa.const_shape {values = dense<0> : tensor<2xindex>} : () -> !tosa.shape<2>
  %0 = tosa.resize %x, %scale, %none, %none {mode = BILINEAR} : (tensor<1x4x4x3xf32>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x7x7x3xf32>
  %1 = tosa.transpose_conv2d %0, %w, %b, %zero, %zero {acc_type = f32, out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>}
      : (tensor<1x7x7x3xf32>, tensor<2x4x4x3xf32>, tensor<2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x16x16x2xf32>
  return %1 : tensor<1x16x16x2xf32>
}

// CHECK-LABEL: func @quantized
func.func @quantized(%x: tensor<1x5x6xi8>, %w: tensor<1x6x4xi8> {autosched.parameter}, %table: tensor<256xi8> {autosched.parameter}) -> tensor<1x5x4xi8> {
  %point = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %multiplier = "tosa.const"() {values = dense<1500000000> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<32> : tensor<1xi8>} : () -> tensor<1xi8>
  %0 = tosa.matmul %x, %w, %point, %point : (tensor<1x5x6xi8>, tensor<1x6x4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x5x4xi32>
  %1 = tosa.rescale %0, %multiplier, %shift, %zero, %point {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<1x5x4xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x5x4xi8>
  %2 = tosa.table %1, %table : (tensor<1x5x4xi8>, tensor<256xi8>) -> tensor<1x5x4xi8>
  return %2 : tensor<1x5x4xi8>
}

// CHECK-LABEL: func @data_movement
func.func @data_movement(%values: tensor<2x7x3xf32>, %indices: tensor<2x4xi32>) -> (tensor<2x6xi32>, tensor<2x8x1xf32>) {
  %multiples = tosa.const_shape {values = dense<[1, 2, 2]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %0 = tosa.gather %values, %indices : (tensor<2x7x3xf32>, tensor<2x4xi32>) -> tensor<2x4x3xf32>
  %1 = tosa.reverse %0 {axis = 2 : i32} : (tensor<2x4x3xf32>) -> tensor<2x4x3xf32>
  %2 = tosa.tile %1, %multiples : (tensor<2x4x3xf32>, !tosa.shape<3>) -> tensor<2x8x6xf32>
  %3 = tosa.argmax %2 {axis = 1 : i32} : (tensor<2x8x6xf32>) -> tensor<2x6xi32>
  %4 = tosa.reduce_max %2 {axis = 2 : i32, nan_mode = IGNORE} : (tensor<2x8x6xf32>) -> tensor<2x8x1xf32>
  return %3, %4 : tensor<2x6xi32>, tensor<2x8x1xf32>
}

// CHECK-LABEL: func @fourier
func.func @fourier(%x: tensor<2x4x8xf32>) -> (tensor<2x4x5xf32>, tensor<2x4x5xf32>) {
  %real, %imaginary = tosa.rfft2d %x : (tensor<2x4x8xf32>) -> (tensor<2x4x5xf32>, tensor<2x4x5xf32>)
  return %real, %imaginary : tensor<2x4x5xf32>, tensor<2x4x5xf32>
}
