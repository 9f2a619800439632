// DEFINE: %{device} = gfx942
// DEFINE: %{run} = autosched-opt %s --autosched-set-device=device=%{device} --transform-interpreter=entry-point
// DEFINE: %{derive} = --autosched-insert-conversions --autosched-insert-barriers --autosched-expand-products
// RUN: %{run}=plain %{derive} | autosched-opt | FileCheck %s --check-prefix=PLAIN
// RUN: %{run}=turns --autosched-insert-barriers | autosched-opt \
// RUN:   | FileCheck %s --check-prefix=TURNS --implicit-check-not=gpu.barrier
// RUN: not %{run}=odd_clusters 2>&1 | FileCheck %s --check-prefix=ODD
// RUN: not %{run}=one_of_each 2>&1 | FileCheck %s --check-prefix=ONE
// RUN: not %{run}=unbound 2>&1 | FileCheck %s --check-prefix=UNBOUND
// REDEFINE: %{device} = sm_90
// RUN: %{run}=lagging %{derive} | FileCheck %s --check-prefix=LAG
// RUN: not %{run}=unbound 2>&1 | FileCheck %s --check-prefix=CHIP

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  func.func @matmul(%a: tensor<64x256xf16>, %b: tensor<256x64xf16>, %c: tensor<64x64xf32>)
      -> tensor<64x64xf32> {
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<64x256xf16>, tensor<256x64xf16>)
        outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
    return %0 : tensor<64x64xf32>
  }

  transform.named_sequence @tile(%task: !op {transform.readonly}) -> (!op, !op) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [64, 64] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 64 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 vector 8 : (!op) -> ()
    transform.autosched.promote_to_lds %step operand 1 vector 8 : (!op) -> ()
    transform.yield %step, %loop : !op, !op
  }

  // A lane reads two rounds at once, and each runs after the next one's reads.
  // PLAIN:      %[[A0:.+]] = autosched.read {{.*}} -> (d0, d1) : tensor<64x64xf16> to tensor<64x32xf16, #autosched.layout<registers [d1: 2 by 4, d0: 2 by 16, d1: 4 by 1]
  // PLAIN-NEXT: %[[B0:.+]] = autosched.read {{.*}} to tensor<32x64xf16,
  // PLAIN-NEXT: %[[S0:.+]] = autosched.mma [16, 16, 16] %[[A0]][0], %[[B0]][0], %
  // PLAIN-NEXT: autosched.boundary reads
  // PLAIN-NEXT: %[[A1:.+]] = autosched.read {{.*}} -> (d0, d1 + 32)
  // PLAIN-NEXT: %[[B1:.+]] = autosched.read {{.*}} -> (d0 + 32, d1)
  // PLAIN-NEXT: autosched.boundary loads
  // PLAIN-NEXT: %[[S1:.+]] = autosched.mma [16, 16, 16] %[[A0]][1], %[[B0]][1], %[[S0]]
  // PLAIN-NEXT: autosched.boundary reads
  // PLAIN-NEXT: %[[S2:.+]] = autosched.mma [16, 16, 16] %[[A1]][0], %[[B1]][0], %[[S1]]
  // PLAIN-NEXT: autosched.boundary loads
  // PLAIN-NEXT: autosched.boundary reads
  // PLAIN-NEXT: autosched.mma [16, 16, 16] %[[A1]][1], %[[B1]][1], %[[S2]]
  // PLAIN-NEXT: autosched.write
  transform.named_sequence @plain(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.bind_matrix %step instruction [16, 16, 16] waves [2, 2] : (!op) -> ()
    transform.autosched.pipeline %loop stages 2 : (!op) -> ()
    transform.yield
  }

  // The loop carries its last round, and the copies start after the first reads.
  // LAG:      %[[END:.+]]:7 = scf.for {{.*}}, %[[A:[^ ]+]] = %{{[^ ]+}}, %[[B:[^ ]+]] = %{{[^ ]+}}) ->
  // LAG:      gpu.barrier
  // LAG-NOT:  autosched.copy
  // LAG:      autosched.read {{.*}} to tensor<16x64xf16, #
  // LAG-COUNT-2: autosched.copy
  // LAG-NEXT: autosched.mma [16, 8, 16] %[[A]][0], %[[B]][0]
  // LAG-COUNT-3: autosched.mma
  // LAG-NOT:  autosched.mma
  // LAG:      scf.yield
  // LAG:      autosched.mma [16, 8, 16] %[[END]]#5[0], %[[END]]#6[0], %[[END]]#0
  transform.named_sequence @lagging(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.bind_matrix %step instruction [16, 8, 16] waves [2, 2] : (!op) -> ()
    transform.autosched.lag_matrix %step : (!op) -> ()
    transform.autosched.pipeline_async %loop stages 3 : (!op) -> ()
    transform.yield
  }

  // The buffer is written two barriers after its last read, and two before its next.
  // TURNS-COUNT-2: autosched.write
  // TURNS-NEXT: gpu.barrier
  // TURNS-NEXT: autosched.stagger begin
  // TURNS-NEXT: scf.for
  // TURNS:      autosched.read {{.*}} -> (d0 + 32, d1) {{.*}} to tensor<32x64xf16,
  // TURNS:      #autosched.layout<cyclic
  // TURNS-NEXT: autosched.boundary all
  // TURNS-NEXT: gpu.barrier
  // TURNS-NEXT: autosched.boundary all priority 1
  // TURNS-COUNT-2: autosched.mma
  // TURNS-NEXT: autosched.boundary all priority 0
  // TURNS-NEXT: gpu.barrier
  // TURNS-COUNT-2: autosched.write
  // TURNS:      autosched.read {{.*}} #autosched.layout<cyclic
  // TURNS:      gpu.barrier
  // TURNS-COUNT-2: autosched.mma
  // TURNS:      gpu.barrier
  // TURNS:      autosched.stagger end
  transform.named_sequence @turns(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.bind_matrix %step instruction [16, 16, 16] waves [2, 4] : (!op) -> ()
    transform.autosched.ping_pong %loop clusters 2 buffers 1 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @odd_clusters(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    transform.autosched.bind_matrix %step instruction [16, 16, 16] waves [2, 4] : (!op) -> ()
    // ODD: :[[@LINE+1]]:5: error: 3 clusters do not divide the 4 instructions along k
    transform.autosched.ping_pong %loop clusters 3 buffers 1 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @one_of_each(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // ONE: error: one buffer needs at least 2 clusters
    transform.autosched.ping_pong %loop clusters 1 buffers 1 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @unbound(%task: !op {transform.readonly}) {
    %step, %loop = transform.include @tile failures(propagate) (%task) : (!op) -> (!op, !op)
    // UNBOUND: error: the loop must have one product that bind_matrix has bound
    // CHIP: error: waves can take turns only on CDNA
    transform.autosched.ping_pong %loop clusters 2 buffers 2 async : (!op) -> ()
    transform.yield
  }
}
