// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// The layout follows the accumulator through the loop and the epilogue.
// CHECK-LABEL: func @matmul
// CHECK: autosched.kernel grid [2, 2] threads 32
// CHECK: scf.for {{.*}} -> (tensor<32x32xf32, [[LAYOUT:#autosched.layout<registers .d0: 4 by 1, d1: 2 by 16, d1: 4 by 1., threads .d0: 4 by 8, d1: 4 by 4, d0: 2 by 4.>]]>)
// CHECK: autosched.write {{.*}} : tensor<32x32xf32, [[LAYOUT]]>
func.func @matmul(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
    -> tensor<64x64xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
      outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  %1 = linalg.exp ins(%0 : tensor<64x64xf32>) outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %1 : tensor<64x64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32]
        : (!transform.any_op) -> !transform.any_op
    transform.autosched.fuse_epilogue %tile
        : (!transform.any_op) -> ()
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.autosched.bind_threads %step threads [8, 4] interleave [1, 2] cluster [2, 1]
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
    // expected-error @below {{5 threads, interleaved 1 times, do not divide a tile of 32}}
    transform.autosched.bind_threads %tile threads [5, 4]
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
    transform.autosched.bind_threads %tile threads [4, 4]
        : (!transform.any_op) -> ()
    // expected-error @below {{already bound to threads}}
    transform.autosched.bind_threads %tile threads [8, 8]
        : (!transform.any_op) -> ()
    transform.yield
  }
}
