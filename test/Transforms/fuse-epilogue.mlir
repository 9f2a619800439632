// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// The kernel then writes the convolution's own shape.
// CHECK-LABEL: func @conv
// CHECK: %[[RESULT:.+]] = autosched.kernel grid [2, 1] -> tensor<1x7x7x16xf32>
// CHECK: %[[TILE:.+]] = linalg.generic
// CHECK: %[[FUSED:.+]] = linalg.generic {{.*}} ins(%[[TILE]] : tensor<32x16xf32>)
// CHECK: math.exp
// CHECK: autosched.write %[[FUSED]]
// CHECK-NEXT: }
// CHECK-NEXT: return %[[RESULT]]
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
  %1 = linalg.exp ins(%0 : tensor<1x7x7x16xf32>) outs(%init : tensor<1x7x7x16xf32>)
      -> tensor<1x7x7x16xf32>
  return %1 : tensor<1x7x7x16xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %gemm = transform.autosched.view_as_contraction %op
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %gemm tile [32, 16]
        : (!transform.any_op) -> !transform.any_op
    transform.autosched.fuse_epilogue %tile
        : (!transform.any_op) -> ()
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
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32]
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{must be used by one elementwise op}}
    transform.autosched.fuse_epilogue %tile
        : (!transform.any_op) -> ()
    transform.yield
  }
}
