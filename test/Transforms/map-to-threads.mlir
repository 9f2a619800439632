// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// CHECK-LABEL: func @reduce
// CHECK: autosched.kernel grid [2] threads 64
// CHECK: scf.for %{{.*}} = %c0 to %c100 step %c1
func.func @reduce(%x: tensor<100x100xf32>, %init: tensor<100xf32>) -> tensor<100xf32> {
  %0 = linalg.reduce ins(%x : tensor<100x100xf32>) outs(%init : tensor<100xf32>)
      dimensions = [1] {autosched.root} (%in: f32, %out: f32) {
    %next = arith.subf %out, %in : f32
    linalg.yield %next : f32
  }
  return %0 : tensor<100xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %mapped = transform.autosched.map_to_threads %op threads 64
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// Iterations that meet in one element stay in one thread.
// CHECK-LABEL: func @scatter
// CHECK: autosched.kernel grid [1] threads 1
// CHECK-NEXT: ^bb0(%{{.*}}: index, %[[OUT:.+]]: memref<6xf32>)
// CHECK: autosched.read %[[OUT]] at (d0)[s0, s1, s2] -> (s1 + s2)
// CHECK: autosched.write %{{.*}} to %[[OUT]] at (d0)[s0, s1, s2] -> (s1 + s2)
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
    %mapped = transform.autosched.map_to_threads %op threads 64
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
