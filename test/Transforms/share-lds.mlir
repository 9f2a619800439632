// RUN: autosched-opt %s --autosched-insert-barriers --autosched-share-lds | FileCheck %s
// RUN: autosched-opt %s --autosched-set-device="device=gfx942 lds-bytes=3072" \
// RUN:   --autosched-insert-barriers --autosched-share-lds | FileCheck %s --check-prefix=TIGHT

!tile = tensor<512xf32, #autosched.layout<cyclic registers [d0: 1 by 1], threads [d0: 512 by 1]>>
!lds = memref<512xf32, #gpu.address_space<workgroup>>
!large = memref<640xf32, #gpu.address_space<workgroup>>

// The loop ends with a barrier, so what follows it takes its buffer's place.
// CHECK-LABEL: func @epilogue
// CHECK:      memref.alloc() {autosched.lds = #autosched.lds<offset = 0>} : memref<512xf32
// CHECK-NEXT: memref.alloc() {autosched.lds = #autosched.lds<offset = 2560>} : memref<512xf32
// CHECK-NEXT: memref.alloc() {autosched.lds = #autosched.lds<offset = 0>} : memref<640xf32
func.func @epilogue(%x: !tile, %n: index) -> tensor<512xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = autosched.kernel grid [1] threads 64 -> tensor<512xf32> {
  ^bb0(%p: index, %out: memref<512xf32>):
    %slab = memref.alloc() : !lds
    %throughout = memref.alloc() : !lds
    %results = memref.alloc() : !large
    autosched.write %x to %throughout at (d0) -> (d0) : !tile to !lds
    autosched.write %x to %slab at (d0) -> (d0) : !tile to !lds
    scf.for %i = %c0 to %n step %c1 {
      %1 = autosched.read %slab at (d0) -> (511 - d0) : !lds to !tile
      autosched.write %1 to %slab at (d0) -> (d0) : !tile to !lds
    }
    autosched.write %x to %results at (d0) -> (d0) : !tile to !large
    %2 = autosched.read %throughout at (d0) -> (511 - d0) : !lds to !tile
  }
  return %0 : tensor<512xf32>
}

// Other waves may still read the first buffer when the second is written.
// CHECK-LABEL: func @no_barrier_between
// CHECK-NOT: offset =
//
// Where the two do not fit side by side, that is worth a barrier.
// TIGHT-LABEL: func @no_barrier_between
// TIGHT-COUNT-2: #autosched.lds<offset = 0>
// TIGHT:      autosched.read
// TIGHT-NEXT: gpu.barrier
// TIGHT-NEXT: autosched.write
func.func @no_barrier_between(%x: !tile) -> tensor<512xf32> {
  %0 = autosched.kernel grid [1] threads 64 -> tensor<512xf32> {
  ^bb0(%p: index, %out: memref<512xf32>):
    %first = memref.alloc() : !lds
    %second = memref.alloc() {autosched.lds = #autosched.lds<offset = 8>} : !lds
    autosched.write %x to %first at (d0) -> (d0) : !tile to !lds
    %1 = autosched.read %first at (d0) -> (511 - d0) : !lds to !tile
    autosched.write %1 to %second at (d0) -> (d0) : !tile to !lds
  }
  return %0 : tensor<512xf32>
}
