// RUN: autosched-opt %s --autosched-prepare | FileCheck %s

#id = affine_map<(i) -> (i)>

// CHECK-LABEL: func @constant_cast_and_assertion
// CHECK-NOT:     {{f64|cf.assert}}
// CHECK:         arith.constant 9.99999974E-6 : f32
// CHECK-NOT:     {{f64|cf.assert}}
// CHECK:         return
func.func @constant_cast_and_assertion(%x: tensor<8xf32>) -> tensor<8xf32> {
  %false = arith.constant false
  %holds = arith.cmpi eq, %false, %false : i1
  cf.assert %holds, "not training"
  %epsilon = arith.constant 1.0e-5 : f64
  %0 = linalg.map ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) (%a: f32, %out: f32) {
    cf.assert %holds, "still not training"
    %narrow = arith.truncf %epsilon : f64 to f32
    %sum = arith.addf %a, %narrow : f32
    linalg.yield %sum : f32
  }
  return %0 : tensor<8xf32>
}

// Neither x * 0 nor x - x is zero for an infinite x.
// CHECK-LABEL: func @keeps_nan
// CHECK:         arith.mulf
// CHECK:         arith.subf
func.func @keeps_nan(%x: tensor<8xf32>) -> tensor<8xf32> {
  %zero = arith.constant dense<0.0> : tensor<8xf32>
  %0 = arith.mulf %x, %zero : tensor<8xf32>
  %1 = arith.subf %0, %0 : tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: func @huge_splat
// CHECK:         linalg.generic {{.*}} ins(%arg0 : tensor<1000000000000xf32>)
// CHECK:           arith.constant 2.000000e+00 : f32
func.func @huge_splat(%x: tensor<1000000000000xf32>) -> tensor<1000000000000xf32> {
  %two = arith.constant dense<2.0> : tensor<1000000000000xf32>
  %0 = arith.mulf %x, %two : tensor<1000000000000xf32>
  return %0 : tensor<1000000000000xf32>
}

// CHECK-LABEL: func @absent_resource
// CHECK:         %[[WEIGHTS:.+]] = arith.constant dense_resource<__elided__>
// CHECK:         linalg.generic {{.*}} ins(%[[WEIGHTS]] : tensor<8xf32>)
func.func @absent_resource() -> tensor<8xf32> {
  %weights = arith.constant dense_resource<__elided__> : tensor<8xf32>
  %0 = arith.addf %weights, %weights : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: func @empty_reduction
// CHECK-NEXT:    return %arg2
func.func @empty_reduction(%a: tensor<4x0xf32>, %b: tensor<0x4xf32>, %c: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<4x0xf32>, tensor<0x4xf32>) outs(%c : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// CHECK-LABEL: func @padding_of_nothing
// CHECK-NOT:     tensor.pad
// CHECK:         linalg.fill
func.func @padding_of_nothing(%x: tensor<0xf32>) -> tensor<3xf32> {
  %one = arith.constant 1.0 : f32
  %0 = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<0xf32> to tensor<3xf32>
  return %0 : tensor<3xf32>
}

// CHECK-LABEL: func @unused_index_of_maximum
// CHECK-NOT:     {{i64|linalg.index}}
// CHECK:         arith.maximumf
// CHECK-NEXT:    linalg.yield %{{[^,]+}} : f32
func.func @unused_index_of_maximum(%x: tensor<8xf32>, %init: tensor<f32>) -> tensor<f32> {
  %empty = tensor.empty() : tensor<i64>
  %0:2 = linalg.generic {indexing_maps = [#id, affine_map<(i) -> ()>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%x : tensor<8xf32>) outs(%init, %empty : tensor<f32>, tensor<i64>) {
  ^bb0(%a: f32, %best: f32, %where: i64):
    %i = linalg.index 0 : index
    %here = arith.index_cast %i : index to i64
    %max = arith.maximumf %a, %best : f32
    %better = arith.cmpf ogt, %a, %best : f32
    %next = arith.select %better, %here, %where : i64
    linalg.yield %max, %next : f32, i64
  } -> (tensor<f32>, tensor<i64>)
  return %0#0 : tensor<f32>
}

// Equal maps do not make this a copy of the whole tensor.
// CHECK-LABEL: func @copy_of_diagonal
// CHECK:         %[[RESULT:.+]] = linalg.generic {{.*}} ins(%arg0 : {{.*}}) outs(%arg1 :
// CHECK:         return %[[RESULT]]
func.func @copy_of_diagonal(%x: tensor<4x4xf32>, %y: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<4x4xf32>) outs(%y : tensor<4x4xf32>) {
  ^bb0(%a: f32, %out: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}
