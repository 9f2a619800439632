// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// Parts of 32 overrun the 100, where a sum of products reads zeros.
// CHECK-LABEL: func @matmul
// CHECK: autosched.read %arg0 at (d0, d1, d2) -> (d1, d0 * 32 + d2) fill %{{.*}} to tensor<4x4x32xf32>
// CHECK: %[[PARTS:.+]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<4x4x6xf32>)
// CHECK: linalg.generic {{.*}} ins(%[[PARTS]] : tensor<4x4x6xf32>) outs(%arg2 :
func.func @matmul(%a: tensor<4x100xf32>, %b: tensor<100x6xf32>, %c: tensor<4x6xf32>)
    -> tensor<4x6xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<4x100xf32>, tensor<100x6xf32>)
      outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %partial, %combine = transform.autosched.split_reduction %op ways 5 granule 16
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

// A maximum starts from minus infinity, and takes that beyond the end.
// CHECK-LABEL: func @reduce
// CHECK: arith.constant dense<0xFF800000> : tensor<3x8xf32>
// CHECK: %[[LEAST:.+]] = arith.constant 0xFF800000 : f32
// CHECK: %[[TERM:.+]] = arith.select %{{.*}}, %{{.*}}, %[[LEAST]]
// CHECK: arith.maximumf %{{.*}}, %[[TERM]]
func.func @reduce(%x: tensor<8x100xf32>, %init: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.reduce ins(%x : tensor<8x100xf32>) outs(%init : tensor<8xf32>)
      dimensions = [1] {autosched.root} (%in: f32, %out: f32) {
    %next = arith.maximumf %out, %in : f32
    linalg.yield %next : f32
  }
  return %0 : tensor<8xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %partial, %combine = transform.autosched.split_reduction %op ways 3
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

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
    // expected-error @below {{one associative operation}}
    %partial, %combine = transform.autosched.split_reduction %op ways 2
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}

// -----

func.func @matmul(%a: tensor<4x100xf32>, %b: tensor<100x6xf32>, %c: tensor<4x6xf32>)
    -> tensor<4x6xf32>
    attributes {autosched.numerics = #autosched.numerics<reorder = false>} {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<4x100xf32>, tensor<100x6xf32>)
      outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{the numerics forbid reordering}}
    %partial, %combine = transform.autosched.split_reduction %op ways 2
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
