// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// CHECK-LABEL: func @reduce
// CHECK-NOT: memref.alloc
// CHECK: %[[SLICES:.+]] = scf.for {{.*}} -> (tensor<8x2xf32>)
// CHECK: autosched.read %{{.*}} at (d0, d1, d2) -> (d1, d0 * 4 + (d2 floordiv 4) * 32 + d2 mod 4)
// CHECK: %[[FOLDED:.+]] = autosched.reduce %[[SLICES]] along 0 by 4
// CHECK: linalg.generic {{.*}} ins(%[[FOLDED]] : tensor<2x2xf32>) outs(%{{.*}} : tensor<2xf32>)
func.func @reduce(%x: tensor<8x128xf32>, %init: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.reduce ins(%x : tensor<8x128xf32>) outs(%init : tensor<8xf32>)
      dimensions = [1] {autosched.root} (%in: f32, %out: f32) {
    %next = arith.addf %out, %in : f32
    linalg.yield %next : f32
  }
  return %0 : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [2]
        : (!transform.any_op) -> !transform.any_op
    %step, %loop = transform.autosched.tile_reduction %tile by 64
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %partial, %combine = transform.autosched.slice_reduction %step ways 8 granule 4 lanes 4
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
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
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // expected-error @below {{3 slices with a granule of 1 do not divide a reduction of 8}}
    %partial, %combine = transform.autosched.slice_reduction %step ways 3
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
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
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // expected-error @below {{the lanes must be a power of two that divides 4 slices, but are 8}}
    %partial, %combine = transform.autosched.slice_reduction %step ways 4 lanes 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
