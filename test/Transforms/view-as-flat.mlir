// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// CHECK-LABEL: func @conv
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel", "reduction"]
// CHECK-SAME: : tensor<784x72xf32>, tensor<784x72xf32>) outs(%{{.*}} : tensor<784xf32>)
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
    %flat = transform.autosched.view_as_flat %op
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

func.func @scatter(%x: tensor<4x3xf32>, %init: tensor<6xf32>) -> tensor<6xf32> {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>],
      iterator_types = ["parallel", "parallel"], autosched.root}
      ins(%x : tensor<4x3xf32>) outs(%init : tensor<6xf32>) {
  ^bb0(%in: f32, %out: f32):
    %sum = arith.addf %out, %in : f32
    linalg.yield %sum : f32
  } -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{results must be indexed by its parallel loops}}
    %flat = transform.autosched.view_as_flat %op
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// Another project's pipeline may hold ops in something other than func.func.
%size = arith.constant 8 : index
%empty = tensor.empty(%size) : tensor<?xf32>
%exp = linalg.exp ins(%empty : tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.exp"]} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{the op's tensors must not be empty, nor dynamic outside a task}}
    %flat = transform.autosched.view_as_flat %op
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
