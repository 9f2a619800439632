// RUN: autosched-opt %s --autosched-prepare --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func @softmax
// CHECK-NOT:     linalg.softmax
// CHECK:         "parallel", "reduction"
// CHECK:         math.exp
// CHECK:         "parallel", "reduction"
// CHECK:         arith.divf
func.func @softmax(%x: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<4x8xf32>) outs(%x : tensor<4x8xf32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: func @pack
// CHECK:         %[[PADDED:.+]] = tensor.pad %arg0 low[0, 0] high[1, 0]
// CHECK:         linalg.generic {{.*}} -> (d1 * 4 + d2, d0)>{{.*}} ins(%[[PADDED]] :
func.func @pack(%x: tensor<7x3xf32>) -> tensor<3x2x4xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<3x2x4xf32>
  %0 = linalg.pack %x padding_value(%zero : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [4] into %empty : tensor<7x3xf32> -> tensor<3x2x4xf32>
  return %0 : tensor<3x2x4xf32>
}

// CHECK-LABEL: func @unpack
// CHECK:         linalg.generic {{.*}} -> (d1, d0 floordiv 4, d0 mod 4)>{{.*}} ins(%arg0 :
func.func @unpack(%x: tensor<3x2x4xf32>) -> tensor<7x3xf32> {
  %empty = tensor.empty() : tensor<7x3xf32>
  %0 = linalg.unpack %x outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [4] into %empty : tensor<3x2x4xf32> -> tensor<7x3xf32>
  return %0 : tensor<7x3xf32>
}

// A chain of insertions is one op, and needs no gather.
// CHECK-LABEL: func @concatenation_by_insertion
// CHECK:         %[[FIRST:.+]] = tensor.pad %arg0 low[0] high[5]
// CHECK:         %[[SECOND:.+]] = tensor.pad %arg1 low[3] high[0]
// CHECK:         %[[RESULT:.+]] = linalg.generic {{.*}} ins(%[[FIRST]], %[[SECOND]] :
// CHECK:         return %[[RESULT]]
func.func @concatenation_by_insertion(%a: tensor<3xf32>, %b: tensor<5xf32>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %0 = tensor.insert_slice %a into %empty[0] [3] [1] : tensor<3xf32> into tensor<8xf32>
  %1 = tensor.insert_slice %b into %0[3] [5] [1] : tensor<5xf32> into tensor<8xf32>
  return %1 : tensor<8xf32>
}

// No constant can pad an unsigned tensor.
// CHECK-LABEL: func @unsigned_concatenation
// CHECK:         linalg.generic
// CHECK:           tensor.extract %arg0
// CHECK:           tensor.extract %arg1
func.func @unsigned_concatenation(%a: tensor<3xui8>, %b: tensor<5xui8>) -> tensor<8xui8> {
  %0 = tensor.concat dim(0) %a, %b : (tensor<3xui8>, tensor<5xui8>) -> tensor<8xui8>
  return %0 : tensor<8xui8>
}

// The region reads out of bounds at the positions of the source.
// CHECK-LABEL: func @pad_from_table
// CHECK:         scf.if
// CHECK:         else
// CHECK:           tensor.extract %arg1
func.func @pad_from_table(%x: tensor<8xf32>, %table: tensor<2xf32>) -> tensor<10xf32> {
  %0 = tensor.pad %x low[2] high[0] {
  ^bb0(%i: index):
    %1 = tensor.extract %table[%i] : tensor<2xf32>
    tensor.yield %1 : f32
  } : tensor<8xf32> to tensor<10xf32>
  return %0 : tensor<10xf32>
}

// CHECK-LABEL: func @returned_slice
// CHECK:         %[[SLICE:.+]] = tensor.extract_slice %arg0
// CHECK:         %[[COPY:.+]] = linalg.generic {{.*}} ins(%[[SLICE]] :
// CHECK:         %[[RESULT:.+]] = tensor.collapse_shape %[[COPY]]
// CHECK:         return %[[RESULT]]
func.func @returned_slice(%x: tensor<4x8xf32>) -> tensor<4xf32> {
  %0 = tensor.extract_slice %x[0, 3] [4, 1] [1, 1] : tensor<4x8xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: func @insertion_into_splat
// CHECK:         tensor.pad %arg0 low[1] high[3]
func.func @insertion_into_splat(%x: tensor<4xf32>) -> tensor<8xf32> {
  %ones = arith.constant dense<1.0> : tensor<8xf32>
  %0 = tensor.insert_slice %x into %ones[1] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %0 : tensor<8xf32>
}
