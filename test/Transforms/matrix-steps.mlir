// DEFINE: %{run} = autosched-opt %s --transform-interpreter=entry-point
// RUN: %{run}=bound | FileCheck %s --check-prefix=BOUND
// RUN: %{run}=deep --autosched-insert-barriers | FileCheck %s --check-prefix=DEEP
// RUN: %{run}=async --autosched-insert-barriers | FileCheck %s --check-prefix=ASYNC
// RUN: %{run}=all_ahead | FileCheck %s --check-prefix=ALL
// RUN: not %{run}=wrong_shape 2>&1 | FileCheck %s --check-prefix=SHAPE
// RUN: not %{run}=wrong_waves 2>&1 | FileCheck %s --check-prefix=WAVES
// RUN: not %{run}=lag_of_threads 2>&1 | FileCheck %s --check-prefix=LAG
// RUN: not %{run}=swizzle_of_padded 2>&1 | FileCheck %s --check-prefix=PADDED
// RUN: not %{run}=swizzle_in_memory 2>&1 | FileCheck %s --check-prefix=MEMORY
// RUN: not %{run}=wrong_rows 2>&1 | FileCheck %s --check-prefix=ROWS
// RUN: not %{run}=wrong_stages 2>&1 | FileCheck %s --check-prefix=STAGES

!op = !transform.any_op
module attributes {autosched.device = #autosched.device<"gfx942">, transform.with_named_sequence} {
  func.func @matmul(%a: tensor<128x96xf16>, %b: tensor<96x128xf16>, %c: tensor<128x128xf32>)
      -> tensor<128x128xf32> {
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<128x96xf16>, tensor<96x128xf16>)
        outs(%c : tensor<128x128xf32>) -> tensor<128x128xf32>
    return %0 : tensor<128x128xf32>
  }

  transform.named_sequence @tile(%task: !op {transform.readonly}) -> (!op, !op) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [64, 64] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 32 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 1 transpose vector 4 : (!op) -> ()
    transform.yield %step, %loop : !op, !op
  }

  // BOUND: autosched.kernel grid [2, 2] threads 256 {{.*}} attributes {buffer_loads, dies = 8 : i64, group = 2 : i64}
  // BOUND: memref.alloc() {autosched.lds = #autosched.lds<period = 1024>} : memref<64x32xf16,
  // BOUND: scf.for {{.*}} -> (tensor<64x64xf32, #autosched.layout<registers [d1: 4 by 8, d1: 4 by 1], threads [d0: 2 by 32, d1: 2 by 32, d1: 2 by 4, d0: 32 by 1]>>)
  // BOUND: to tensor<32x64xf16, #autosched.layout<cyclic registers [d0: 2 by 1, d1: 4 by 1], threads [d0: 16 by 2, d1: 16 by 4]>>
  // BOUND: linalg.generic {{.*}} attrs = {autosched.instruction = array<i64: 32, 32, 8>, autosched.lags}
  transform.named_sequence @bound(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.order_workgroups %step group 2 dies 8 : (!op) -> ()
    transform.autosched.transpose_in_registers %step operand 1 rows 2 : (!op) -> ()
    transform.autosched.swizzle_lds %step operand 1 rows 32 : (!op) -> ()
    transform.autosched.use_buffer_loads %step : (!op) -> ()
    transform.autosched.bind_matrix %step instruction [32, 32, 8] waves [2, 2] : (!op) -> ()
    transform.autosched.lag_matrix %step : (!op) -> ()
    transform.yield
  }

  // The loop carries the slab that it has loaded, and stores it first.
  // DEEP: scf.for {{.*}} iter_args(%{{.*}} = %{{.*}}, %[[SLAB:.+]] = %{{.*}}) ->
  // DEEP-NEXT: autosched.write %[[SLAB]] to {{.*}} -> ((s0 + 1) mod 2, d1, d0)
  // DEEP: %[[NEXT:.+]] = autosched.read {{.*}} #autosched.layout<cyclic
  // DEEP: gpu.barrier
  // DEEP-NEXT: scf.yield %{{.*}}, %[[NEXT]]
  transform.named_sequence @deep(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.pipeline %loop stages 3 : (!op) -> ()
    transform.yield
  }

  // ASYNC: memref.alloc() : memref<3x64x32xf16,
  // ASYNC: %[[FIRST:.+]] = autosched.copy {{.*}} -> (0, d1, d0)
  // ASYNC: %[[SECOND:.+]] = autosched.copy {{.*}} -> (1, d1, d0)
  // ASYNC: %[[LAST:.+]]:3 = scf.for {{.*}}, %[[OWN:.+]] = %[[FIRST]], %[[NEXT:.+]] = %[[SECOND]])
  // ASYNC: autosched.wait %[[OWN]]
  // ASYNC: gpu.barrier
  // ASYNC-NEXT: %[[NEW:.+]] = autosched.copy {{.*}} -> ((s0 + 2) mod 3, d1, d0) {{.*}} margin
  // ASYNC-NOT: gpu.barrier
  // ASYNC: scf.yield %{{.*}}, %[[NEXT]], %[[NEW]]
  // ASYNC: autosched.wait %[[LAST]]#1, %[[LAST]]#2
  transform.named_sequence @async(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.pipeline_async %loop stages 3 : (!op) -> ()
    transform.yield
  }

  // Stages beyond the steps take no room.
  // ALL: memref.alloc() : memref<3x64x32xf16,
  // ALL-COUNT-3: autosched.copy
  // ALL-NEXT: scf.for
  transform.named_sequence @all_ahead(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.pipeline_async %loop stages 8 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @wrong_shape(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // SHAPE: :[[@LINE+1]]:5: error: the instructions of gfx942 for f16 are [32, 32, 8], [16, 16, 16]
    transform.autosched.bind_matrix %step instruction [16, 8, 16] waves [2, 2] : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @wrong_waves(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // WAVES: error: 4 waves with instructions of 32 do not divide a tile of 64
    transform.autosched.bind_matrix %step instruction [32, 32, 8] waves [4] : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @lag_of_threads(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.bind_threads %step threads [8, 8] : (!op) -> ()
    // LAG: error: the op must be a product that bind_matrix has bound
    transform.autosched.lag_matrix %step : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @swizzle_of_padded(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 pad 8 : (!op) -> ()
    // PADDED: error: 8 rows of 40 elements are not a power of two that divides the copy's 2560
    transform.autosched.swizzle_lds %step operand 0 rows 8 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @swizzle_in_memory(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // MEMORY: error: operand 0 is not promoted to LDS
    transform.autosched.swizzle_lds %step operand 0 rows 8 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @wrong_rows(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // ROWS: error: 3 rows do not divide the tile's 32
    transform.autosched.transpose_in_registers %step operand 1 rows 3 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @wrong_stages(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // STAGES: error: an asynchronous pipeline has 2 to 16 stages, not 1
    transform.autosched.pipeline_async %loop stages 1 : (!op) -> ()
    transform.yield
  }
}
