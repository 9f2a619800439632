// Functions that use their memrefs only through linalg run wholly on the device.

// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: not grep autosched.host_op %t
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: autosched-run %t --on=emulator --entry=layer --benchmark --samples=2 | FileCheck %s --check-prefix=TIME
// TIME: layer: {{.*}}emulated

// CHECK-NOT: memref.global
memref.global "private" constant @bias : memref<4xf32> = dense<[1.0, -2.0, 3.0, -4.0]>

// CHECK-LABEL: func @accumulates
// CHECK-SAME:    %arg2: tensor<5x4xf32> {autosched.written}) -> tensor<5x4xf32>
// CHECK-NEXT:    call @matmul_5x4x3(%arg0, %arg1, %arg2)
func.func @accumulates(%a: memref<5x3xf32>, %b: memref<3x4xf32>, %c: memref<5x4xf32>) {
  linalg.matmul ins(%a, %b : memref<5x3xf32>, memref<3x4xf32>) outs(%c : memref<5x4xf32>)
  return
}

// Temporaries vanish, and the ops fuse as they do on tensors.
// CHECK-LABEL: func @layer
// CHECK-NOT:     memref.
// CHECK:         call @transpose_3x4(%arg1)
// CHECK-NEXT:    arith.constant dense<[1.0
// CHECK-NEXT:    call @matmul_6x4x3_bias_tanh(
// CHECK-NEXT:    tensor.collapse_shape
// CHECK-NEXT:    return
func.func @layer(%x: memref<6x3xf32>, %w: memref<4x3xf32> {autosched.parameter}) -> memref<24xf32> {
  %zero = arith.constant 0.0 : f32
  %bias = memref.get_global @bias : memref<4xf32>
  %columns = memref.transpose %w (i, j) -> (j, i) : memref<4x3xf32> to memref<3x4xf32, strided<[1, 3]>>
  %y = memref.alloc() : memref<6x4xf32>
  %wide = memref.alloc() : memref<6x4xf32>
  linalg.fill ins(%zero : f32) outs(%y : memref<6x4xf32>)
  linalg.matmul ins(%x, %columns : memref<6x3xf32>, memref<3x4xf32, strided<[1, 3]>>) outs(%y : memref<6x4xf32>)
  linalg.broadcast ins(%bias : memref<4xf32>) outs(%wide : memref<6x4xf32>) dimensions = [0]
  linalg.add ins(%y, %wide : memref<6x4xf32>, memref<6x4xf32>) outs(%y : memref<6x4xf32>)
  memref.dealloc %wide : memref<6x4xf32>
  linalg.tanh ins(%y : memref<6x4xf32>) outs(%y : memref<6x4xf32>)
  %flat = memref.collapse_shape %y [[0, 1]] : memref<6x4xf32> into memref<24xf32>
  return %flat : memref<24xf32>
}

// CHECK-LABEL: func @views_of_one_buffer
func.func @views_of_one_buffer(%m: memref<4x6xf32>) -> memref<4x6xf32> {
  %even = memref.subview %m[0, 0] [4, 3] [1, 2] : memref<4x6xf32> to memref<4x3xf32, strided<[6, 2]>>
  %odd = memref.subview %m[0, 1] [4, 3] [1, 2] : memref<4x6xf32> to memref<4x3xf32, strided<[6, 2], offset: 1>>
  linalg.exp ins(%even : memref<4x3xf32, strided<[6, 2]>>) outs(%odd : memref<4x3xf32, strided<[6, 2], offset: 1>>)
  %first = memref.subview %m[0, 0] [1, 6] [1, 1] : memref<4x6xf32> to memref<6xf32, strided<[1]>>
  %rest = memref.subview %m[1, 0] [3, 6] [1, 1] : memref<4x6xf32> to memref<3x6xf32, strided<[6, 1], offset: 6>>
  linalg.reduce {arith.addf} ins(%rest : memref<3x6xf32, strided<[6, 1], offset: 6>>) outs(%first : memref<6xf32, strided<[1]>>) dimensions = [0]
  return %m : memref<4x6xf32>
}

// CHECK-LABEL: func @swaps
// CHECK-SAME:    {autosched.exclusive, autosched.written}
func.func @swaps(%a: memref<8xi32>, %b: memref<8xi32, strided<[?], offset: ?>>) {
  %saved = memref.alloca() : memref<8xi32>
  memref.copy %a, %saved : memref<8xi32> to memref<8xi32>
  linalg.copy ins(%b : memref<8xi32, strided<[?], offset: ?>>) outs(%a : memref<8xi32>)
  linalg.copy ins(%saved : memref<8xi32>) outs(%b : memref<8xi32, strided<[?], offset: ?>>)
  return
}

// CHECK-LABEL: func @padded
// CHECK-NEXT:    call @conv1d_6x1_1_k3s1(%arg0, %arg1, %arg2)
func.func @padded(%x: memref<6xf32>, %w: memref<3xf32>, %y: memref<6xf32, strided<[3], offset: 2>>) {
  %zero = arith.constant 0.0 : f32
  %wide = memref.alloc() : memref<8xf32>
  %inside = memref.subview %wide[1] [6] [1] : memref<8xf32> to memref<6xf32, strided<[1], offset: 1>>
  linalg.fill ins(%zero : f32) outs(%wide : memref<8xf32>)
  memref.copy %x, %inside : memref<6xf32> to memref<6xf32, strided<[1], offset: 1>>
  linalg.conv_1d ins(%wide, %w : memref<8xf32>, memref<3xf32>) outs(%y : memref<6xf32, strided<[3], offset: 2>>)
  memref.dealloc %wide : memref<8xf32>
  return
}

// CHECK-LABEL: func @gathers
// CHECK-NEXT:    call @gather_5
func.func @gathers(%table: memref<9xf32>, %keys: memref<5xi32>, %y: memref<5xf32>) {
  linalg.map ins(%keys : memref<5xi32>) outs(%y : memref<5xf32>) (%key: i32, %out: f32) {
    %index = arith.index_cast %key : i32 to index
    %element = memref.load %table[%index] : memref<9xf32>
    linalg.yield %element : f32
  }
  return
}
