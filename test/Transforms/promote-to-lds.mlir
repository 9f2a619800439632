// RUN: autosched-opt %s --split-input-file --transform-interpreter --autosched-insert-barriers \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// Both operands share the two barriers.
// CHECK-LABEL: func @matmul
// CHECK-DAG: %[[A:.+]] = memref.alloc() : memref<8x36xf32, #gpu.address_space<workgroup>>
// CHECK-DAG: %[[B:.+]] = memref.alloc() : memref<8x32xf32, #gpu.address_space<workgroup>>
// CHECK: scf.for
// CHECK-NEXT: %[[SLAB:.+]] = autosched.read {{.*}} #autosched.layout<cyclic registers [d1: 4 by 1], threads [{{.*}}, d1: 2 by 4]>>
// CHECK-NEXT: autosched.read {{.*}} #autosched.layout<cyclic registers [d1: 4 by 1], threads [{{.*}}, d1: 8 by 4]>>
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: autosched.write %[[SLAB]] to %[[A]] at (d0, d1) -> (d1, d0)
// CHECK-NEXT: autosched.write %{{.*}} to %[[B]] at (d0, d1) -> (d0, d1)
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: autosched.read %[[A]] at (d0, d1) -> (d1, d0)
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
    transform.autosched.promote_to_lds %step operand 0 transpose pad 4 vector 4
        : (!transform.any_op) -> ()
    transform.autosched.promote_to_lds %step operand 1 vector 4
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
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // expected-error @below {{a vector of 3 does not divide the tile's 8 elements}}
    transform.autosched.promote_to_lds %step operand 0 vector 3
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
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.autosched.promote_to_lds %step operand 0
        : (!transform.any_op) -> ()
    // expected-error @below {{operand 0 is already promoted}}
    transform.autosched.promote_to_lds %step operand 0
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
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    // expected-error @below {{the op has 2 inputs, so none is number 2}}
    transform.autosched.promote_to_lds %step operand 2
        : (!transform.any_op) -> ()
    transform.yield
  }
}

// -----

!op = !transform.any_op

// A copy of a copy waits for the first, behind a barrier.
// CHECK-LABEL: func @copy_of_copy
// CHECK: autosched.write %{{.*}} to %[[FIRST:.*]] at
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: autosched.read %[[FIRST]]
// CHECK: autosched.write
// CHECK-NEXT: gpu.barrier
func.func @copy_of_copy(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
    -> tensor<64x64xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
      outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 8 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 : (!op) -> ()
    %partial, %combine = transform.autosched.slice_reduction %step ways 2 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %partial operand 0 : (!op) -> ()
    transform.yield
  }
}
