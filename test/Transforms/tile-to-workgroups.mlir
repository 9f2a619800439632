// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// Tiles need not divide the result, and a size may be a parameter.
// CHECK-LABEL: func @matmul
// CHECK: autosched.kernel grid [4, 3] -> tensor<50x70xf32>
// CHECK-NEXT: ^bb0(%[[I:.+]]: index, %[[J:.+]]: index, %[[OUT:.+]]: memref<50x70xf32>)
// CHECK: autosched.read %arg0 at (d0, d1)[s0] -> (d0 + s0 * 16, d1) with [%[[I]]] : {{.*}} to tensor<16x9xf32>
// CHECK: %[[TILE:.+]] = linalg.generic
// CHECK: autosched.write %[[TILE]] to %[[OUT]] at (d0, d1)[s0, s1] -> (d0 + s0 * 16, d1 + s1 * 32)
func.func @matmul(%a: tensor<50x9xf32>, %b: tensor<9x70xf32>, %c: tensor<50x70xf32>)
    -> tensor<50x70xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<50x9xf32>, tensor<9x70xf32>)
      outs(%c : tensor<50x70xf32>) -> tensor<50x70xf32>
  return %0 : tensor<50x70xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %size = transform.param.constant 16 : i64 -> !transform.param<i64>
    %tile = transform.autosched.tile_to_workgroups %op tile [%size, 32]
        : (!transform.any_op, !transform.param<i64>) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @conv(%x: tensor<1x7x7x8xf32>, %w: tensor<3x3x8x16xf32>,
                %init: tensor<1x7x7x16xf32>) -> tensor<1x7x7x16xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %v: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x7x7x8xf32> to tensor<1x9x9x8xf32>
  %0 = linalg.conv_2d_nhwc_hwcf {autosched.root, strides = dense<1> : tensor<2xi64>}
      ins(%padded, %w : tensor<1x9x9x8xf32>, tensor<3x3x8x16xf32>)
      outs(%init : tensor<1x7x7x16xf32>) -> tensor<1x7x7x16xf32>
  return %0 : tensor<1x7x7x16xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{use view_as_contraction or view_as_flat first}}
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32]
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @matmul(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
    -> tensor<64x64xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
      outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{the tile must be positive, but is 0}}
    %tile = transform.autosched.tile_to_workgroups %op tile [0, 4]
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @matmul(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
    -> tensor<64x64xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
      outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{the tile has 3 entries, but the result has 2 dimensions}}
    %tile = transform.autosched.tile_to_workgroups %op tile [1, 2, 3]
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
