// Linalg on memrefs among loads, stores, loops and calls.

// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: FileCheck %s --check-prefix=FREED < %t

// CHECK-NOT: linalg.
// CHECK:     autosched.task

memref.global "private" @total : memref<4xf32> = dense<1.0>

// The negation must see the old element, though it fuses with the sum.
func.func @store_between(%x: memref<4xf32>, %y: memref<4xf32>) {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7.0 : f32
  %t = memref.alloc() : memref<4xf32>
  linalg.negf ins(%x : memref<4xf32>) outs(%t : memref<4xf32>)
  memref.store %seven, %x[%c1] : memref<4xf32>
  linalg.add ins(%t, %x : memref<4xf32>, memref<4xf32>) outs(%y : memref<4xf32>)
  memref.dealloc %t : memref<4xf32>
  return
}

// What each iteration allocates, it frees.
// FREED-LABEL:   func @tiles(
// FREED:           scf.for
// FREED-COUNT-3:     memref.alloc
// FREED:             %[[TILE:.+]] = func.call @tiles_part
// FREED-COUNT-3:     memref.dealloc
// FREED:             memref.dealloc %[[TILE]]
// FREED-NEXT:      }
func.func @tiles(%a: memref<6x4xf32>, %b: memref<4x4xf32>) -> memref<6x4xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c = memref.alloc() : memref<6x4xf32>
  linalg.copy ins(%a : memref<6x4xf32>) outs(%c : memref<6x4xf32>)
  scf.for %i = %c0 to %c6 step %c2 {
    %rows = memref.subview %a[%i, 0] [2, 4] [1, 1] : memref<6x4xf32> to memref<2x4xf32, strided<[4, 1], offset: ?>>
    %tile = memref.subview %c[%i, 0] [2, 4] [1, 1] : memref<6x4xf32> to memref<2x4xf32, strided<[4, 1], offset: ?>>
    linalg.matmul ins(%rows, %b : memref<2x4xf32, strided<[4, 1], offset: ?>>, memref<4x4xf32>)
                  outs(%tile : memref<2x4xf32, strided<[4, 1], offset: ?>>)
  }
  linalg.tanh ins(%c : memref<6x4xf32>) outs(%c : memref<6x4xf32>)
  return %c : memref<6x4xf32>
}

func.func private @twice(%from: memref<4xf32>, %to: memref<4xf32>) attributes {no_inline} {
  linalg.add ins(%from, %to : memref<4xf32>, memref<4xf32>) outs(%to : memref<4xf32>)
  linalg.mul ins(%from, %to : memref<4xf32>, memref<4xf32>) outs(%to : memref<4xf32>)
  return
}

func.func @aliased_arguments(%x: memref<4xf32>) {
  call @twice(%x, %x) : (memref<4xf32>, memref<4xf32>) -> ()
  return
}

func.func @aliased_by_choice(%x: tensor<4xf32>, %which: i1) -> (memref<4xf32>, memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  bufferization.materialize_in_destination %x in writable %a : (tensor<4xf32>, memref<4xf32>) -> ()
  linalg.exp ins(%a : memref<4xf32>) outs(%b : memref<4xf32>)
  %either = arith.select %which, %a, %b : memref<4xf32>
  linalg.negf ins(%either : memref<4xf32>) outs(%either : memref<4xf32>)
  linalg.add ins(%a, %b : memref<4xf32>, memref<4xf32>) outs(%b : memref<4xf32>)
  return %a, %b : memref<4xf32>, memref<4xf32>
}

func.func private @first_of_total() -> f32 {
  %c0 = arith.constant 0 : index
  %total = memref.get_global @total : memref<4xf32>
  %first = memref.load %total[%c0] : memref<4xf32>
  return %first : f32
}

func.func @global_seen_by_a_call(%x: memref<4xf32>) -> f32 {
  %total = memref.get_global @total : memref<4xf32>
  linalg.add ins(%x, %total : memref<4xf32>, memref<4xf32>) outs(%total : memref<4xf32>)
  %first = call @first_of_total() : () -> f32
  return %first : f32
}

func.func @two_types_in_one_buffer(%x: memref<4xf32>, %bits: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %bytes = memref.alloc() : memref<16xi8>
  %floats = memref.view %bytes[%c0][] : memref<16xi8> to memref<4xf32>
  %words = memref.view %bytes[%c0][] : memref<16xi8> to memref<4xi32>
  linalg.negf ins(%x : memref<4xf32>) outs(%floats : memref<4xf32>)
  linalg.copy ins(%words : memref<4xi32>) outs(%bits : memref<4xi32>)
  memref.dealloc %bytes : memref<16xi8>
  return
}

// Only the scalar result makes this host code.
func.func @swaps_and_squares(%a: memref<4xf32>, %b: memref<4xf32>, %s: f32) -> f32 {
  %saved = memref.alloca() : memref<4xf32>
  linalg.copy ins(%a : memref<4xf32>) outs(%saved : memref<4xf32>)
  linalg.copy ins(%b : memref<4xf32>) outs(%a : memref<4xf32>)
  linalg.copy ins(%saved : memref<4xf32>) outs(%b : memref<4xf32>)
  %square = arith.mulf %s, %s : f32
  return %square : f32
}
