// RUN: autosched-opt %s --autosched-prepare --mlir-print-local-scope | FileCheck %s --implicit-check-not=linalg.generic

// CHECK-LABEL: func @diamond
// CHECK:         linalg.generic {{.*}} ins(%arg0, %arg1 :
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      %[[SUM:.+]] = arith.addf
// CHECK-NEXT:      %[[TANH:.+]] = math.tanh %[[SUM]]
// CHECK-NEXT:      arith.mulf %[[SUM]], %[[TANH]]
func.func @diamond(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = arith.addf %x, %y : tensor<8xf32>
  %1 = math.tanh %0 : tensor<8xf32>
  %2 = arith.mulf %0, %1 : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: func @producer_with_other_users
// CHECK:         %{{.+}}:2 = linalg.generic
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      %[[EXP:.+]] = math.exp
// CHECK-NEXT:      %[[NEGATED:.+]] = arith.negf %[[EXP]]
// CHECK-NEXT:      linalg.yield %[[NEGATED]], %[[EXP]]
func.func @producer_with_other_users(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = math.exp %x : tensor<8xf32>
  %1 = arith.negf %0 : tensor<8xf32>
  return %0, %1 : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL: func @through_reshape
// CHECK:         linalg.generic {{.*}} ins(%arg0 : tensor<4x6xf32>)
// CHECK:           math.exp
// CHECK-NEXT:      arith.negf
// CHECK:         tensor.collapse_shape
func.func @through_reshape(%x: tensor<4x6xf32>) -> tensor<24xf32> {
  %0 = math.exp %x : tensor<4x6xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
  %2 = arith.negf %1 : tensor<24xf32>
  return %2 : tensor<24xf32>
}

// The activation moves next to the product, and the heads are split after it.
// CHECK-LABEL: func @moves_above_transpose
// CHECK:         %[[PRODUCT:.+]] = linalg.matmul
// CHECK:         %[[TANH:.+]] = linalg.generic {{.*}} ins(%[[PRODUCT]] : tensor<4x6xf32>)
// CHECK:           math.tanh
// CHECK:         %[[HEADS:.+]] = tensor.expand_shape %[[TANH]]
// CHECK:         linalg.generic {{.*}} -> (d1, d0, d2)>{{.*}} ins(%[[HEADS]] :
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      linalg.yield
func.func @moves_above_transpose(%a: tensor<4x8xf32>, %b: tensor<8x6xf32>, %c: tensor<4x6xf32>) -> tensor<2x4x3xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x8xf32>, tensor<8x6xf32>) outs(%c : tensor<4x6xf32>) -> tensor<4x6xf32>
  %1 = tensor.expand_shape %0 [[0], [1, 2]] output_shape [4, 2, 3] : tensor<4x6xf32> into tensor<4x2x3xf32>
  %empty = tensor.empty() : tensor<2x4x3xf32>
  %2 = linalg.transpose ins(%1 : tensor<4x2x3xf32>) outs(%empty : tensor<2x4x3xf32>) permutation = [1, 0, 2]
  %3 = math.tanh %2 : tensor<2x4x3xf32>
  return %3 : tensor<2x4x3xf32>
}

// CHECK-LABEL: func @reversed_read_of_index
// CHECK:         linalg.generic
// CHECK:           %[[I:.+]] = linalg.index 0
// CHECK:           %[[MINUS_ONE:.+]] = arith.constant -1
// CHECK:           %[[NEGATED:.+]] = arith.muli %[[I]], %[[MINUS_ONE]]
// CHECK:           %[[LAST:.+]] = arith.constant 7
// CHECK:           %[[REVERSED:.+]] = arith.addi %[[NEGATED]], %[[LAST]]
// CHECK:           arith.index_cast %[[REVERSED]]
func.func @reversed_read_of_index() -> tensor<8xi32> {
  %0 = tensor.generate {
  ^bb0(%i: index):
    %n = arith.index_cast %i : index to i32
    tensor.yield %n : i32
  } : tensor<8xi32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (7 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%0 : tensor<8xi32>) outs(%0 : tensor<8xi32>) {
  ^bb0(%a: i32, %out: i32):
    linalg.yield %a : i32
  } -> tensor<8xi32>
  return %1 : tensor<8xi32>
}

// CHECK-LABEL: func @batch_norm
// CHECK:         %[[SCALE:.+]] = linalg.generic {{.*}} ins(%arg1, %arg2 : tensor<8xf32>, tensor<8xf32>)
// CHECK:           math.rsqrt
// CHECK-NEXT:      arith.mulf
// CHECK:         linalg.generic {{.*}} ins(%arg0, %[[SCALE]] : tensor<4x8xf32>, tensor<8xf32>)
// CHECK-NEXT:    ^bb0
// CHECK-NEXT:      arith.mulf
// CHECK-NEXT:      linalg.yield
#all = affine_map<(n, c) -> (n, c)>
#channel = affine_map<(n, c) -> (c)>
func.func @batch_norm(%x: tensor<4x8xf32>, %variance: tensor<8xf32> {autosched.parameter}, %gamma: tensor<8xf32> {autosched.parameter}) -> tensor<4x8xf32> {
  %0 = linalg.generic {indexing_maps = [#all, #channel, #channel, #all], iterator_types = ["parallel", "parallel"]}
      ins(%x, %variance, %gamma : tensor<4x8xf32>, tensor<8xf32>, tensor<8xf32>) outs(%x : tensor<4x8xf32>) {
  ^bb0(%a: f32, %v: f32, %g: f32, %out: f32):
    %1 = math.rsqrt %v : f32
    %2 = arith.mulf %1, %g : f32
    %3 = arith.mulf %a, %2 : f32
    linalg.yield %3 : f32
  } -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: func @sum_of_outer_product
// CHECK:         linalg.generic {{.*}} "reduction"{{.*}} ins(%arg0, %arg1 :
// CHECK:           arith.mulf
// CHECK-NEXT:      arith.addf
func.func @sum_of_outer_product(%a: tensor<4x8xf32>, %b: tensor<8x6xf32>, %c: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %empty = tensor.empty() : tensor<4x8x6xf32>
  %0 = linalg.broadcast ins(%a : tensor<4x8xf32>) outs(%empty : tensor<4x8x6xf32>) dimensions = [2]
  %1 = linalg.broadcast ins(%b : tensor<8x6xf32>) outs(%empty : tensor<4x8x6xf32>) dimensions = [0]
  %2 = arith.mulf %0, %1 : tensor<4x8x6xf32>
  %3 = linalg.reduce { arith.addf } ins(%2 : tensor<4x8x6xf32>) outs(%c : tensor<4x6xf32>) dimensions = [1]
  return %3 : tensor<4x6xf32>
}
