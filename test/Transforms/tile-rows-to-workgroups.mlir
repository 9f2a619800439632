// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// CHECK-LABEL: func @normalize
// CHECK: autosched.kernel grid [4, 1]
// CHECK-NOT: memref.alloc
// CHECK: %[[SUMS:.+]] = linalg.generic {{.*}} ins(%{{.*}} : tensor<2x8xf32>)
// CHECK: autosched.read %[[SUMS]] at (d0) -> (d0 mod 2)
// CHECK: arith.divf
func.func @normalize(%x: tensor<8x8xf32>, %init: tensor<8xf32>) -> tensor<8x8xf32> {
  %sums = linalg.reduce {arith.addf} ins(%x : tensor<8x8xf32>) outs(%init : tensor<8xf32>)
      dimensions = [1]
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"], autosched.root}
      ins(%sums : tensor<8xf32>) outs(%x : tensor<8x8xf32>) {
  ^bb0(%sum: f32, %in: f32):
    %share = arith.divf %in, %sum : f32
    linalg.yield %share : f32
  } -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %map, %reductions = transform.autosched.tile_rows_to_workgroups %op tile [2, 8]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// Each column is divided by the sum of a row.
func.func @normalize(%x: tensor<8x8xf32>, %init: tensor<8xf32>) -> tensor<8x8xf32> {
  %sums = linalg.reduce {arith.addf} ins(%x : tensor<8x8xf32>) outs(%init : tensor<8xf32>)
      dimensions = [1]
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"], autosched.root}
      ins(%sums : tensor<8xf32>) outs(%x : tensor<8x8xf32>) {
  ^bb0(%sum: f32, %in: f32):
    %share = arith.divf %in, %sum : f32
    linalg.yield %share : f32
  } -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{which only that row reads}}
    %map, %reductions = transform.autosched.tile_rows_to_workgroups %op tile [2, 8]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
