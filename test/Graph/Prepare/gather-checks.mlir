// RUN: autosched-opt %s --autosched-prepare | FileCheck %s --implicit-check-not="out of range"

#each = affine_map<(i) -> (i)>
#map = {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
!indices = tensor<8xi64>
!values = tensor<8xf32>

// CHECK-LABEL: func @free
// CHECK:         %[[INSIDE:.+]] = arith.cmpi ult, %{{.+}}, %c4
// CHECK-NEXT:    cf.assert %[[INSIDE]], "tensor.extract: an index is out of range"
func.func @free(%table: tensor<4xf32>, %indices: !indices, %init: !values) -> !values {
  %0 = linalg.generic #map ins(%indices : !indices) outs(%init : !values) {
  ^bb0(%i: i64, %out: f32):
    %index = arith.index_cast %i : i64 to index
    %x = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %x : f32
  } -> !values
  return %0 : !values
}

// CHECK-LABEL: func @half_clamped
// CHECK:         out of range
func.func @half_clamped(%table: tensor<4xf32>, %indices: !indices, %init: !values) -> !values {
  %c3 = arith.constant 3 : i64
  %0 = linalg.generic #map ins(%indices : !indices) outs(%init : !values) {
  ^bb0(%i: i64, %out: f32):
    %low = arith.minsi %i, %c3 : i64
    %index = arith.index_cast %low : i64 to index
    %x = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %x : f32
  } -> !values
  return %0 : !values
}

// CHECK-LABEL: func @asserted_one_too_far
// CHECK:         out of range
func.func @asserted_one_too_far(%table: tensor<4xf32>, %indices: !indices, %init: !values) -> !values {
  %c4 = arith.constant 4 : i64
  %0 = linalg.generic #map ins(%indices : !indices) outs(%init : !values) {
  ^bb0(%i: i64, %out: f32):
    %inside = arith.cmpi ule, %i, %c4 : i64
    cf.assert %inside, "too large"
    %index = arith.index_cast %i : i64 to index
    %x = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %x : f32
  } -> !values
  return %0 : !values
}

// CHECK-LABEL: func @on_host
// CHECK:         out of range
func.func @on_host(%table: tensor<4xf32>, %index: index) -> f32 {
  %x = tensor.extract %table[%index] : tensor<4xf32>
  return %x : f32
}

// These need no check.
// CHECK-LABEL: func @guarded
func.func @guarded(%table: tensor<4xf32>, %indices: !indices, %init: !values) -> !values {
  %c0 = arith.constant 0 : i64
  %c3 = arith.constant 3 : i64
  %c4 = arith.constant 4 : i64
  %0 = linalg.generic #map ins(%indices : !indices) outs(%init : !values) {
  ^bb0(%i: i64, %out: f32):
    %natural = arith.maxsi %i, %c0 : i64
    %clamped = arith.minsi %natural, %c3 : i64
    %first = arith.index_cast %clamped : i64 to index
    %a = tensor.extract %table[%first] : tensor<4xf32>
    %inside = arith.cmpi ult, %i, %c4 : i64
    %chosen = arith.select %inside, %i, %c0 : i64
    %second = arith.index_cast %chosen : i64 to index
    %b = tensor.extract %table[%second] : tensor<4xf32>
    %third = arith.index_cast %i : i64 to index
    %c = scf.if %inside -> f32 {
      %x = tensor.extract %table[%third] : tensor<4xf32>
      scf.yield %x : f32
    } else {
      scf.yield %a : f32
    }
    %sum = arith.addf %b, %c : f32
    linalg.yield %sum : f32
  } -> !values
  return %0 : !values
}

// CHECK-LABEL: func @asserted_then_wrapped
func.func @asserted_then_wrapped(%table: tensor<4xf32>, %indices: !indices, %init: !values) -> !values {
  %least = arith.constant -4 : i64
  %c0 = arith.constant 0 : i64
  %c4 = arith.constant 4 : i64
  %0 = linalg.generic #map ins(%indices : !indices) outs(%init : !values) {
  ^bb0(%i: i64, %out: f32):
    %above = arith.cmpi sge, %i, %least : i64
    %below = arith.cmpi slt, %i, %c4 : i64
    %inside = arith.andi %above, %below : i1
    cf.assert %inside, "no such row"
    %negative = arith.cmpi slt, %i, %c0 : i64
    %wrapped = arith.addi %i, %c4 : i64
    %chosen = arith.select %negative, %wrapped, %i : i64
    %index = arith.index_cast %chosen : i64 to index
    %x = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %x : f32
  } -> !values
  return %0 : !values
}

// CHECK-LABEL: func @dynamic_table
func.func @dynamic_table(%table: tensor<?xf32>, %indices: !indices, %init: !values) -> !values {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %size = tensor.dim %table, %c0 : tensor<?xf32>
  %last = arith.subi %size, %c1 : index
  %0 = linalg.generic #map ins(%indices : !indices) outs(%init : !values) {
  ^bb0(%i: i64, %out: f32):
    %index = arith.index_cast %i : i64 to index
    %natural = arith.maxsi %index, %c0 : index
    %clamped = arith.minsi %natural, %last : index
    %a = tensor.extract %table[%clamped] : tensor<?xf32>
    %below = arith.cmpi slt, %index, %size : index
    cf.assert %below, "too large"
    %above = arith.cmpi sge, %i, %zero : i64
    cf.assert %above, "negative"
    %b = tensor.extract %table[%index] : tensor<?xf32>
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  } -> !values
  return %0 : !values
}

// CHECK-LABEL: func @clamped_update
func.func @clamped_update(%cache: !values, %new: tensor<2xf32>, %position: index) -> !values {
  %c6 = arith.constant 6 : index
  %offset = arith.minui %position, %c6 : index
  %0 = tensor.insert_slice %new into %cache[%offset] [2] [1] : tensor<2xf32> into !values
  return %0 : !values
}

// But these do.
// CHECK-LABEL: func @update_one_too_far
// CHECK:         cf.assert %{{.+}}, "tensor.insert_slice: an index is out of range"
func.func @update_one_too_far(%cache: !values, %new: tensor<2xf32>, %position: index) -> !values {
  %c7 = arith.constant 7 : index
  %offset = arith.minui %position, %c7 : index
  %0 = tensor.insert_slice %new into %cache[%offset] [2] [1] : tensor<2xf32> into !values
  return %0 : !values
}

// CHECK-LABEL: func @slice
// CHECK:         out of range
func.func @slice(%cache: !values, %position: index) -> tensor<2xf32> {
  %0 = tensor.extract_slice %cache[%position] [2] [1] : !values to tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: func @store
// CHECK:         cf.assert %{{.+}}, "tensor.insert: an index is out of range"
func.func @store(%cache: !values, %x: f32, %position: index) -> !values {
  %0 = tensor.insert %x into %cache[%position] : !values
  return %0 : !values
}
