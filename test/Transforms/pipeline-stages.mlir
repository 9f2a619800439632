// DEFINE: %{run} = autosched-opt %s --transform-interpreter=entry-point
// RUN: %{run}=registers --autosched-insert-barriers \
// RUN:   | FileCheck %s --implicit-check-not=gpu.barrier
// RUN: %{run}=direct --autosched-insert-barriers \
// RUN:   | FileCheck %s --check-prefix=DIRECT --implicit-check-not=gpu.barrier

// A loop whose bound depends on the workgroup copies one tile that never
// changes, and two that do. Each is read before the next is written.

// CHECK-COUNT-2: autosched.write {{.*}} -> (0, d0)
// CHECK:       autosched.write {{.*}} to memref<64xf32,
// CHECK-NEXT:  gpu.barrier
// CHECK-NEXT:  scf.for %[[I:.*]] = %c0 to %[[COUNT:.*]] step
// CHECK-NEXT:    affine.min #{{.*}}(%[[I]], %[[COUNT]])
// CHECK:         gpu.barrier
// CHECK-COUNT-2: autosched.read {{.*}} -> (s0 mod 2, -d0 + 63)
// CHECK-COUNT-2: autosched.write {{.*}} -> ((s0 + 1) mod 2, d0)

// DIRECT-COUNT-4: autosched.copy {{.*}} margin
// DIRECT:       autosched.write {{.*}} to memref<64xf32,
// DIRECT:       scf.for
// DIRECT-NEXT:    autosched.wait %{{[^,]*}}, %{{[^,]*$}}
// DIRECT:         gpu.barrier
// DIRECT-COUNT-2: autosched.copy {{.*}} -> ((s0 + 2) mod 3, d0)
// DIRECT:       autosched.wait %[[END:.*]]#0, %[[END]]#1, %[[END]]#2, %[[END]]#3

!op = !transform.any_op
!tile = tensor<64xf32, #autosched.layout<cyclic registers [d0: 1 by 1], threads [d0: 64 by 1]>>
!lds = memref<64xf32, #gpu.address_space<workgroup>>

module attributes {transform.with_named_sequence} {
  func.func @blocks(%x: tensor<512xf32>, %y: tensor<512xf32>) -> tensor<512xf32> {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = autosched.kernel grid [8] threads 64 -> tensor<512xf32> {
    ^bb0(%p: index, %out: memref<512xf32>):
      %a = memref.alloc() : !lds
      %b = memref.alloc() : !lds
      %c = memref.alloc() : !lds
      scf.for %i = %c0 to %p step %c1 {
        %1 = autosched.read %x at (d0)[s0] -> (d0 + s0 * 64) with [%p] : tensor<512xf32> to !tile
        autosched.write %1 to %a at (d0) -> (d0) : !tile to !lds
        %2 = autosched.read %a at (d0) -> (63 - d0) : !lds to !tile
        %3 = autosched.read %x at (d0)[s0] -> (d0 + s0 * 64) with [%i] : tensor<512xf32> to !tile
        autosched.write %3 to %b at (d0) -> (d0) : !tile to !lds
        %4 = autosched.read %b at (d0) -> (63 - d0) : !lds to !tile
        %5 = autosched.read %y at (d0)[s0] -> (d0 + s0 * 64) with [%i] : tensor<512xf32> to !tile
        autosched.write %5 to %c at (d0) -> (d0) : !tile to !lds
        %6 = autosched.read %c at (d0) -> (63 - d0) : !lds to !tile
      }
    }
    return %0 : tensor<512xf32>
  }

  transform.named_sequence @registers(%module: !op {transform.readonly}) {
    %loop = transform.structured.match ops{["scf.for"]} in %module : (!op) -> !op
    transform.autosched.pipeline %loop stages 2 : (!op) -> ()
    transform.yield
  }

  transform.named_sequence @direct(%module: !op {transform.readonly}) {
    %loop = transform.structured.match ops{["scf.for"]} in %module : (!op) -> !op
    transform.autosched.pipeline_async %loop stages 3 : (!op) -> ()
    transform.yield
  }
}
