// Unusual shapes, layouts and control flow.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s

func.func @branches(%x: memref<4xf32>, %c: i1) {
  %t = memref.alloc() : memref<4xf32>
  linalg.exp ins(%x : memref<4xf32>) outs(%t : memref<4xf32>)
  cf.cond_br %c, ^a, ^b
^a:
  linalg.negf ins(%t : memref<4xf32>) outs(%t : memref<4xf32>)
  cf.br ^b
^b:
  linalg.add ins(%x, %t : memref<4xf32>, memref<4xf32>) outs(%x : memref<4xf32>)
  memref.dealloc %t : memref<4xf32>
  return
}

func.func @empty(%x: memref<0x4xf32>, %y: memref<4xf32>) {
  linalg.reduce {arith.addf} ins(%x : memref<0x4xf32>) outs(%y : memref<4xf32>) dimensions = [0]
  return
}

func.func @scalar(%x: memref<5xf32>, %s: f32, %y: memref<f32>) {
  linalg.fill ins(%s : f32) outs(%y : memref<f32>)
  linalg.dot ins(%x, %x : memref<5xf32>, memref<5xf32>) outs(%y : memref<f32>)
  return
}

func.func @offset(%x: memref<8xf32>, %i: index, %y: memref<2xf32>) {
  %v = memref.subview %x[%i] [2] [1] : memref<8xf32> to memref<2xf32, strided<[1], offset: ?>>
  linalg.add ins(%y, %v : memref<2xf32>, memref<2xf32, strided<[1], offset: ?>>) outs(%v : memref<2xf32, strided<[1], offset: ?>>)
  return
}

func.func @casted(%x: memref<2x3xf32>, %y: memref<2x3xf32>) {
  %a = memref.cast %x : memref<2x3xf32> to memref<?x?xf32>
  %b = memref.cast %y : memref<2x3xf32> to memref<?x?xf32>
  linalg.exp ins(%a : memref<?x?xf32>) outs(%b : memref<?x?xf32>)
  return
}

func.func @mapped(%x: memref<2x3xf32, affine_map<(i, j) -> (i + 2 * j)>>, %t: tensor<2x3xf32>) -> tensor<2x3xf32> {
  linalg.exp ins(%x : memref<2x3xf32, affine_map<(i, j) -> (i + 2 * j)>>) outs(%x : memref<2x3xf32, affine_map<(i, j) -> (i + 2 * j)>>)
  %r = math.exp %t : tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}
