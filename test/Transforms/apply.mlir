// RUN: autosched-opt %s --split-input-file --autosched-apply \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// Neighbouring elements are one access, and the task is left with a launch.
// CHECK: gpu.func @matmul({{.*}} kernel
// CHECK-SAME: known_block_size = array<i32: 64, 1, 1>, known_grid_size = array<i32: 2, 2, 1>
// CHECK: scf.for
// CHECK: vector.load {{.*}} : memref<2048xf32>, vector<4xf32>
// CHECK-COUNT-4: vector.store {{.*}} {alignment = 16 : i64} : memref<4096xf32>, vector<4xf32>
// CHECK: func.func private @matmul
// CHECK-NEXT: autosched.launch @matmul_module::@matmul
// CHECK-NOT: transform.named_sequence
module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func private @matmul(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
      -> tensor<64x64xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
        outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }

  transform.named_sequence @matmul_schedule(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32]
        : (!transform.any_op) -> !transform.any_op
    %step, %loop = transform.autosched.tile_reduction %tile by 8
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.autosched.bind_threads %step threads [8, 8]
        : (!transform.any_op) -> ()
    transform.yield
  }
}

// -----

// What a schedule leaves gets the plain one.
// CHECK: gpu.func @reduce({{.*}} known_block_size = array<i32: 8, 1, 1>
module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func private @reduce(%x: tensor<8x100xf32>, %init: tensor<8xf32>) -> tensor<8xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    %0 = linalg.reduce ins(%x : tensor<8x100xf32>) outs(%init : tensor<8xf32>)
        dimensions = [1] {autosched.root} (%in: f32, %out: f32) {
      %next = arith.addf %out, %in : f32
      linalg.yield %next : f32
    }
    return %0 : tensor<8xf32>
  }

  transform.named_sequence @reduce_schedule(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  // expected-error @below {{the task has no schedule @matmul_schedule}}
  func.func private @matmul(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
      -> tensor<64x64xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
        outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func private @matmul(%a: tensor<64x32xf32>, %b: tensor<32x64xf32>, %c: tensor<64x64xf32>)
      -> tensor<64x64xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    // expected-error @below {{does not bind it to threads}}
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x32xf32>, tensor<32x64xf32>)
        outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }

  transform.named_sequence @matmul_schedule(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32]
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func private @matmul(%a: tensor<64x4096xf32>, %b: tensor<4096x64xf32>, %c: tensor<64x64xf32>)
      -> tensor<64x64xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    // expected-error @below {{element operations without a loop, but the limit is 32768}}
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x4096xf32>, tensor<4096x64xf32>)
        outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }

  transform.named_sequence @matmul_schedule(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [32, 32]
        : (!transform.any_op) -> !transform.any_op
    transform.autosched.bind_threads %tile threads [2, 2]
        : (!transform.any_op) -> ()
    transform.yield
  }
}

// -----

// Slices in two waves are folded by shuffles in each, and then through LDS.
// CHECK:         gpu.func @two_waves
// CHECK-COUNT-5:   gpu.shuffle
// CHECK-NOT:       gpu.shuffle
// CHECK:           gpu.barrier
module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func private @two_waves(%x: tensor<8x128xf32>, %init: tensor<8xf32>) -> tensor<8xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    %0 = linalg.reduce ins(%x : tensor<8x128xf32>) outs(%init : tensor<8xf32>)
        dimensions = [1] {autosched.root} (%in: f32, %out: f32) {
      %next = arith.addf %out, %in : f32
      linalg.yield %next : f32
    }
    return %0 : tensor<8xf32>
  }

  transform.named_sequence @two_waves_schedule(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    %tile = transform.autosched.tile_to_workgroups %op tile [1]
        : (!transform.any_op) -> !transform.any_op
    %partial, %combine = transform.autosched.slice_reduction %tile ways 64 lanes 64
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.autosched.bind_threads %partial threads [64, 1]
        : (!transform.any_op) -> ()
    transform.autosched.bind_threads %combine threads [1]
        : (!transform.any_op) -> ()
    transform.yield
  }
}
