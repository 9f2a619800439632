// RUN: autosched-opt %s --autosched-insert-barriers \
// RUN:   | FileCheck %s --implicit-check-not=gpu.barrier
// RUN: autosched-opt %s --autosched-insert-barriers --autosched-insert-barriers \
// RUN:   | FileCheck %s --implicit-check-not=gpu.barrier

!tile = tensor<64xf32, #autosched.layout<cyclic registers [d0: 1 by 1], threads [d0: 64 by 1]>>
!lds = memref<64xf32, #gpu.address_space<workgroup>>
!ring = memref<2x64xf32, #gpu.address_space<workgroup>>

// A view reads where it is used. Reads do not conflict, nor do two buffers.
// CHECK-LABEL: func @straight
// CHECK:         autosched.write
// CHECK-NEXT:    autosched.write
// CHECK-NEXT:    gpu.barrier
// CHECK-COUNT-3: autosched.read
// CHECK-NEXT:    gpu.barrier
// CHECK-NEXT:    autosched.write
func.func @straight(%x: !tile) -> tensor<64xf32> {
  %0 = autosched.kernel grid [1] threads 64 -> tensor<64xf32> {
  ^bb0(%p: index, %out: memref<64xf32>):
    %a = memref.alloc() : !lds
    %b = memref.alloc() : !lds
    %view = autosched.read %a at (d0) -> (63 - d0) : !lds to tensor<64xf32>
    autosched.write %x to %a at (d0) -> (d0) : !tile to !lds
    autosched.write %x to %b at (d0) -> (d0) : !tile to !lds
    %1 = autosched.read %view at (d0) -> (d0) : tensor<64xf32> to !tile
    %2 = autosched.read %view at (d0) -> (d0) : tensor<64xf32> to !tile
    %3 = autosched.read %b at (d0) -> (d0) : !lds to !tile
    autosched.write %3 to %a at (d0) -> (d0) : !tile to !lds
  }
  return %0 : tensor<64xf32>
}

// What is written once needs no barrier in the loop.
// CHECK-LABEL: func @invariant
// CHECK:      autosched.write
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.for
func.func @invariant(%x: !tile, %n: index) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = autosched.kernel grid [1] threads 64 -> tensor<64xf32> {
  ^bb0(%p: index, %out: memref<64xf32>):
    %a = memref.alloc() : !lds
    autosched.write %x to %a at (d0) -> (d0) : !tile to !lds
    scf.for %i = %c0 to %n step %c1 {
      %1 = autosched.read %a at (d0) -> (63 - d0) : !lds to !tile
    }
  }
  return %0 : tensor<64xf32>
}

// The slots of a ring differ within an iteration, but not from one to another.
// An index that is not known to differ conflicts.
// CHECK-LABEL: func @ring
// CHECK:      scf.for
// CHECK-NEXT:   autosched.write
// CHECK-NEXT:   autosched.read
// CHECK-NEXT:   gpu.barrier
// CHECK-NEXT: }
// CHECK-NEXT: scf.for
// CHECK-NEXT:   autosched.write
// CHECK-NEXT:   gpu.barrier
// CHECK-NEXT:   autosched.read
// CHECK-NEXT:   gpu.barrier
func.func @ring(%x: !tile, %n: index) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = autosched.kernel grid [1] threads 64 -> tensor<64xf32> {
  ^bb0(%p: index, %out: memref<64xf32>):
    %a = memref.alloc() : !ring
    scf.for %i = %c0 to %n step %c1 {
      autosched.write %x to %a at (d0)[s0] -> ((s0 + 1) mod 2, d0) with [%i] : !tile to !ring
      %1 = autosched.read %a at (d0)[s0] -> (s0 mod 2, 63 - d0) with [%i] : !ring to !tile
    }
    scf.for %i = %c0 to %n step %c1 {
      autosched.write %x to %a at (d0)[s0] -> ((s0 floordiv 2) mod 2, d0) with [%i] : !tile to !ring
      %1 = autosched.read %a at (d0)[s0] -> (s0 mod 2, 63 - d0) with [%i] : !ring to !tile
    }
  }
  return %0 : tensor<64xf32>
}

// A loop that may not run does not order what is around it.
// CHECK-LABEL: func @skipped
// CHECK:      scf.for
// CHECK-NEXT:   autosched.write
// CHECK-NEXT:   gpu.barrier
// CHECK-NEXT: }
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: autosched.read
func.func @skipped(%x: !tile, %n: index) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = autosched.kernel grid [1] threads 64 -> tensor<64xf32> {
  ^bb0(%p: index, %out: memref<64xf32>):
    %a = memref.alloc() : !lds
    %b = memref.alloc() : !lds
    autosched.write %x to %a at (d0) -> (d0) : !tile to !lds
    scf.for %i = %c0 to %n step %c1 {
      autosched.write %x to %b at (d0) -> (d0) : !tile to !lds
    }
    %1 = autosched.read %a at (d0) -> (63 - d0) : !lds to !tile
  }
  return %0 : tensor<64xf32>
}

// Half of the waves are a barrier behind, so it takes two to order an access. The
// end of the stagger is one of them.
// CHECK-LABEL: func @staggered
// CHECK:         autosched.stagger begin
// CHECK-NEXT:    gpu.barrier
// CHECK-NEXT:    autosched.read
// CHECK-COUNT-2: gpu.barrier
// CHECK-NEXT:    autosched.write
// CHECK-NEXT:    gpu.barrier
// CHECK-NEXT:    autosched.stagger end
// CHECK-NEXT:    autosched.read
func.func @staggered(%x: !tile) -> tensor<64xf32> {
  %0 = autosched.kernel grid [1] threads 128 -> tensor<64xf32> {
  ^bb0(%p: index, %out: memref<64xf32>):
    %a = memref.alloc() : !lds
    autosched.write %x to %a at (d0) -> (d0) : !tile to !lds
    autosched.stagger begin
    gpu.barrier
    %1 = autosched.read %a at (d0) -> (63 - d0) : !lds to !tile
    autosched.write %1 to %a at (d0) -> (d0) : !tile to !lds
    gpu.barrier
    autosched.stagger end
    %2 = autosched.read %a at (d0) -> (63 - d0) : !lds to !tile
  }
  return %0 : tensor<64xf32>
}
