// RUN: autosched-opt %s --autosched-prepare --split-input-file | FileCheck %s --implicit-check-not=@helper

// A callee of dynamic shape becomes static where it is called.
func.func private @helper(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %empty = tensor.empty(%size) : tensor<?xf32>
  %0 = linalg.exp ins(%x : tensor<?xf32>) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func @twice
// CHECK:         %[[RESULT:.+]] = linalg.generic {{.*}} ins(%arg0 : tensor<8xf32>)
// CHECK-COUNT-2:   math.exp
// CHECK:         return %[[RESULT]]
func.func @twice(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.cast %x : tensor<8xf32> to tensor<?xf32>
  %1 = call @helper(%0) : (tensor<?xf32>) -> tensor<?xf32>
  %2 = call @helper(%1) : (tensor<?xf32>) -> tensor<?xf32>
  %3 = tensor.cast %2 : tensor<?xf32> to tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

func.func private @helper(%x: f32) -> f32 {
  %0 = math.tanh %x : f32
  return %0 : f32
}

// CHECK-LABEL: func @call_in_body
// CHECK:         linalg.generic
// CHECK:           math.tanh
func.func @call_in_body(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.map ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) (%a: f32, %out: f32) {
    %1 = func.call @helper(%a) : (f32) -> f32
    linalg.yield %1 : f32
  }
  return %0 : tensor<8xf32>
}

// -----

// CHECK-LABEL: func @recursive
// CHECK:         linalg.generic
// CHECK:         call @recursive
// CHECK-NOT:     linalg.generic
func.func @recursive(%x: tensor<8xf32>, %again: i1) -> tensor<8xf32> {
  %0 = math.exp %x : tensor<8xf32>
  %1 = scf.if %again -> tensor<8xf32> {
    %false = arith.constant false
    %2 = func.call @recursive(%0, %false) : (tensor<8xf32>, i1) -> tensor<8xf32>
    scf.yield %2 : tensor<8xf32>
  } else {
    scf.yield %0 : tensor<8xf32>
  }
  return %1 : tensor<8xf32>
}
