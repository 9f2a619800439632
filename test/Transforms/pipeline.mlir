// RUN: autosched-opt %s --split-input-file --transform-interpreter --autosched-insert-barriers \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// With two buffers, an iteration has one barrier.
// CHECK-LABEL: func @matmul
// CHECK: %[[LDS:.+]] = memref.alloc() : memref<2x32x8xf32,
// CHECK: autosched.write %{{.*}} to %[[LDS]] at (d0, d1) -> (0, d0, d1)
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.for %[[K:.+]] = %c0
// CHECK-NOT: gpu.barrier
// CHECK: %[[NEXT:.+]] = affine.min #{{.*}}(%[[K]], %c4)
// CHECK-NEXT: %[[SLAB:.+]] = autosched.read {{.*}} with [%[[NEXT]]]
// CHECK: autosched.read %[[LDS]] at (d0, d1)[s0] -> (s0 mod 2, d0, d1) with [%[[K]]]
// CHECK-NOT: gpu.barrier
// CHECK: autosched.write %[[SLAB]] to %[[LDS]] at (d0, d1)[s0] -> ((s0 + 1) mod 2, d0, d1)
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.yield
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
    transform.autosched.pipeline %loop stages 2
        : (!transform.any_op) -> ()
    transform.yield
  }
}

// -----

// With one, the write waits for the reads.
// CHECK-LABEL: func @matmul
// CHECK: memref.alloc() : memref<32x8xf32,
// CHECK: linalg.generic
// CHECK: gpu.barrier
// CHECK-NEXT: autosched.write
// CHECK-NEXT: gpu.barrier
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
    transform.autosched.pipeline %loop stages 2 buffers 1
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
    // expected-error @below {{must have operands promoted to LDS}}
    transform.autosched.pipeline %loop stages 2
        : (!transform.any_op) -> ()
    transform.yield
  }
}
