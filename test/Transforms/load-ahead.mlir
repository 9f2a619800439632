// DEFINE: %{run} = autosched-opt %s --transform-interpreter=entry-point
// RUN: autosched-opt %s --autosched-apply | FileCheck %s
// RUN: not %{run}=outside_loop 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not %{run}=promoted 2>&1 | FileCheck %s --check-prefix=PROMOTED
// RUN: not %{run}=odd_run 2>&1 | FileCheck %s --check-prefix=ODD

!op = !transform.any_op
!x = tensor<16x256xf16>
!y = tensor<16x16xf32>
module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func private @product(%x: !x, %w: !x, %y: !y) -> !y
      attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
    %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
        affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
        {autosched.root} ins(%x, %w : !x, !x) outs(%y : !y) -> !y
    return %0 : !y
  }

  transform.named_sequence @tile(%task: !op {transform.readonly}) -> !op {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [16, 8] : (!op) -> !op
    transform.yield %tile : !op
  }

  // A lane has 16 bytes of each line. The loop carries the weights, and its
  // last iteration loads only the two rows of the other factor.
  // CHECK-LABEL: gpu.func @product
  // CHECK-SAME: %[[X:arg[0-9]+]]: memref<4096xf16>, %[[W:arg[0-9]+]]: memref<4096xf16>
  // CHECK: vector.load %[[W]]{{.*}} vector<8xf16>
  // CHECK: scf.for {{.*}} to %c7_i32 {{.*}} -> (vector<4xf32>, vector<4xi32>)
  // CHECK-COUNT-2: vector.load %[[X]]{{.*}} vector<8xf16>
  // CHECK: vector.load %[[W]]
  // CHECK-COUNT-2: llvm.nvvm.mma
  // CHECK: scf.yield
  // CHECK-NOT: vector.load %[[W]]
  // CHECK: llvm.nvvm.mma
  transform.named_sequence @product_schedule(%task: !op {transform.readonly}) {
    %tile = transform.include @tile failures(propagate) (%task) : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 32 : (!op) -> (!op, !op)
    transform.autosched.load_ahead %step operand 1 : (!op) -> ()
    transform.autosched.bind_matrix %step instruction [16, 8, 16] waves [1, 1] run 8 : (!op) -> ()
    transform.yield
  }

  // OUTSIDE: the op must be in a loop with a constant number of steps
  transform.named_sequence @outside_loop(%task: !op {transform.readonly}) {
    %tile = transform.include @tile failures(propagate) (%task) : (!op) -> !op
    transform.autosched.load_ahead %tile operand 1 : (!op) -> ()
    transform.yield
  }

  // PROMOTED: operand 1 is not a tile that each step loads from memory
  transform.named_sequence @promoted(%task: !op {transform.readonly}) {
    %tile = transform.include @tile failures(propagate) (%task) : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 32 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 1 : (!op) -> ()
    transform.autosched.load_ahead %step operand 1 : (!op) -> ()
    transform.yield
  }

  // ODD: the run must be a power of two, but is 6
  transform.named_sequence @odd_run(%task: !op {transform.readonly}) {
    %tile = transform.include @tile failures(propagate) (%task) : (!op) -> !op
    transform.autosched.bind_matrix %tile instruction [16, 8, 16] waves [1, 1] run 6 : (!op) -> ()
    transform.yield
  }
}
