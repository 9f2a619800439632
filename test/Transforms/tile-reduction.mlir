// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// CHECK-LABEL: func @matmul
// CHECK: scf.for %[[K:.+]] = %c0 to %c4 step %c1 iter_args(%[[SUM:.+]] = %{{.*}}) -> (tensor<32x32xf32>)
// CHECK-NEXT: autosched.read %{{.*}} at (d0, d1)[s0] -> (d0, d1 + s0 * 8) with [%[[K]]] fill %{{.*}} to tensor<32x8xf32>
// CHECK: linalg.generic {{.*}} outs(%[[SUM]] :
func.func @matmul(%a: tensor<64x30xf32>, %b: tensor<30x64xf32>, %c: tensor<64x64xf32>)
    -> tensor<64x64xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x30xf32>, tensor<30x64xf32>)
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
    transform.yield
  }
}

// -----

// Any other body keeps its accumulator beyond the end.
// CHECK-LABEL: func @reduce
// CHECK: ^bb0(%{{.*}}: f32, %[[INSIDE:.+]]: i1, %[[SUM:.+]]: f32):
// CHECK-NEXT: %[[NEXT:.+]] = arith.subf %[[SUM]]
// CHECK-NEXT: arith.select %[[INSIDE]], %[[NEXT]], %[[SUM]]
func.func @reduce(%x: tensor<8x100xf32>, %init: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.reduce ins(%x : tensor<8x100xf32>) outs(%init : tensor<8xf32>)
      dimensions = [1] {autosched.root} (%in: f32, %out: f32) {
    %next = arith.subf %out, %in : f32
    linalg.yield %next : f32
  }
  return %0 : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [8]
        : (!transform.any_op) -> !transform.any_op
    %step, %loop = transform.autosched.tile_reduction %tile by 8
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
    // expected-error @below {{must be tiled to workgroups first}}
    %step, %loop = transform.autosched.tile_reduction %op by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
