// Idioms of StableHLO's and ONNX's lowerings to linalg.

// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: not grep autosched.host_op %t
// RUN: autosched-run %t --on=emulator --check=%s

// The position is clamped by scalar arithmetic between two tensors.
// CHECK-LABEL: func @dynamic_update_slice
func.func @dynamic_update_slice(%cache: tensor<8x4xf32>, %row: tensor<1x4xf32>, %start: tensor<i32>) -> (tensor<8x4xf32>, tensor<2x4xf32>) {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %0 = tensor.extract %start[] : tensor<i32>
  %1 = arith.index_cast %0 : i32 to index
  %2 = arith.maxsi %1, %c0 : index
  %3 = arith.minsi %2, %c6 : index
  %4 = tensor.insert_slice %row into %cache[%3, 0] [1, 4] [1, 1] : tensor<1x4xf32> into tensor<8x4xf32>
  %5 = tensor.extract_slice %4[%3, 0] [2, 4] [1, 1] : tensor<8x4xf32> to tensor<2x4xf32>
  return %4, %5 : tensor<8x4xf32>, tensor<2x4xf32>
}

// Rank-0 arithmetic is done on scalars, and initial values come from tensors.
// CHECK-LABEL: func @mean_loss
func.func @mean_loss(%x: tensor<6x5xf32>, %weight: tensor<f32>) -> tensor<f32> {
  %zeros = arith.constant dense<0.0> : tensor<f32>
  %count = arith.constant 30.0 : f32
  %zero = tensor.extract %zeros[] : tensor<f32>
  %empty = tensor.empty() : tensor<f32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  %0 = linalg.reduce {arith.addf} ins(%x : tensor<6x5xf32>) outs(%init : tensor<f32>) dimensions = [0, 1]
  %1 = tensor.extract %0[] : tensor<f32>
  %2 = tensor.extract %weight[] : tensor<f32>
  %3 = arith.divf %1, %count : f32
  %4 = arith.mulf %3, %2 : f32
  %5 = tensor.from_elements %4 : tensor<f32>
  return %5 : tensor<f32>
}

// CHECK-LABEL: func @stacked_scalars
func.func @stacked_scalars(%x: tensor<4xf32>, %m: tensor<3x2xf32>) -> tensor<3xf32> {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %0 = math.exp %x : tensor<4xf32>
  %1 = tensor.extract %0[%c1] : tensor<4xf32>
  %2 = tensor.extract %0[%c3] : tensor<4xf32>
  %3 = tensor.from_elements %1, %2 : tensor<2xf32>
  %4 = linalg.matvec ins(%m, %3 : tensor<3x2xf32>, tensor<2xf32>) outs(%zeros : tensor<3xf32>) -> tensor<3xf32>
  return %4 : tensor<3xf32>
}

// Interior padding, as of a transposed convolution.
// CHECK-LABEL: func @dilated_input
func.func @dilated_input(%x: tensor<1x4x2xf32>, %w: tensor<3x2x2xf32> {autosched.parameter}) -> tensor<1x7x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x9x2xf32>
  %init = arith.constant dense<0.0> : tensor<1x7x2xf32>
  %0 = tensor.insert_slice %x into %zeros[0, 1, 0] [1, 4, 2] [1, 2, 1] : tensor<1x4x2xf32> into tensor<1x9x2xf32>
  %1 = linalg.conv_1d_nwc_wcf ins(%0, %w : tensor<1x9x2xf32>, tensor<3x2x2xf32>) outs(%init : tensor<1x7x2xf32>) -> tensor<1x7x2xf32>
  return %1 : tensor<1x7x2xf32>
}

// ONNX passes shapes as tensors.
// CHECK-LABEL: func @reshape_by_tensor
func.func @reshape_by_tensor(%x: tensor<2x3x4xf32>) -> tensor<6x4xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %batch = tensor.dim %x, %c0 : tensor<2x3x4xf32>
  %rows = arith.muli %batch, %c3 : index
  %shape = tensor.from_elements %rows, %c4 : tensor<2xindex>
  %0 = tensor.reshape %x(%shape) : (tensor<2x3x4xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  %1 = tensor.cast %0 : tensor<?x?xf32> to tensor<6x4xf32>
  %2 = math.tanh %1 : tensor<6x4xf32>
  return %2 : tensor<6x4xf32>
}

// CHECK-LABEL: func @one_element_replaced
func.func @one_element_replaced(%x: tensor<3x4xf32>, %value: f32) -> tensor<3x4xf32> {
  %c1 = arith.constant 1 : index
  %0 = math.exp %x : tensor<3x4xf32>
  %1 = tensor.insert %value into %0[%c1, %c1] : tensor<3x4xf32>
  %2 = arith.negf %1 : tensor<3x4xf32>
  return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: func @allocated_outputs
func.func @allocated_outputs(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %0 = bufferization.alloc_tensor() : tensor<3x4xf32>
  %1 = linalg.exp ins(%x : tensor<3x4xf32>) outs(%0 : tensor<3x4xf32>) -> tensor<3x4xf32>
  return %1 : tensor<3x4xf32>
}

// A flip and a resize, written as gathers, fuse like any other map.
// CHECK-LABEL: func @flip_and_repeat
// CHECK-NEXT:    call @map_4x6_exp(%arg0)
// CHECK-NEXT:    return
func.func @flip_and_repeat(%x: tensor<4x3xf32>) -> tensor<4x6xf32> {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %0 = tensor.generate {
  ^bb0(%i: index, %j: index):
    %row = arith.subi %c3, %i : index
    %column = arith.divsi %j, %c2 : index
    %element = tensor.extract %x[%row, %column] : tensor<4x3xf32>
    tensor.yield %element : f32
  } : tensor<4x6xf32>
  %1 = math.exp %0 : tensor<4x6xf32>
  return %1 : tensor<4x6xf32>
}

// CHECK-LABEL: func @amounts_as_values
// CHECK-NEXT:    call @conv1d_6x1_1_k3s1(%arg0,
// CHECK-NEXT:    return
func.func @amounts_as_values(%x: tensor<6xf32>, %w: tensor<3xf32>) -> tensor<6xf32> {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %0 = tensor.pad %x low[%c1] high[%c1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<6xf32> to tensor<8xf32>
  %1 = linalg.conv_1d ins(%0, %w : tensor<8xf32>, tensor<3xf32>) outs(%x : tensor<6xf32>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}
