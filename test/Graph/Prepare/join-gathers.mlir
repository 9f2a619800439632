// A sum of look-ups is one task, which still checks every index.

// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --entry=inside
// RUN: not autosched-run %t --on=emulator --entry=outside 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// OUTSIDE: an index is out of range

#all = affine_map<(b, s, c) -> (b, s, c)>
#loops = ["parallel", "parallel", "parallel"]
!table = tensor<10x8xf32>
!sums = tensor<2x3x8xf32>

func.func private @embed(%words: !table, %places: !table, %ids: tensor<2x3xindex>, %at: tensor<3xindex>) -> !sums {
  %empty = tensor.empty() : !sums
  %0 = linalg.generic {indexing_maps = [affine_map<(b, s, c) -> (b, s)>, #all], iterator_types = #loops}
      ins(%ids : tensor<2x3xindex>) outs(%empty : !sums) {
  ^bb0(%id: index, %out: f32):
    %c = linalg.index 2 : index
    %word = tensor.extract %words[%id, %c] : !table
    linalg.yield %word : f32
  } -> !sums
  %1 = tensor.generate {
  ^bb0(%s: index, %c: index):
    %id = tensor.extract %at[%s] : tensor<3xindex>
    %place = tensor.extract %places[%id, %c] : !table
    tensor.yield %place : f32
  } : tensor<3x8xf32>
  %2 = linalg.broadcast ins(%1 : tensor<3x8xf32>) outs(%empty : !sums) dimensions = [0]
  %3 = arith.addf %0, %2 : !sums
  return %3 : !sums
}

// CHECK-LABEL: func @inside(
// CHECK:         call @gather_2x3x8
// CHECK-NOT:     call
// CHECK-LABEL: func @outside(
func.func @inside(%words: !table, %places: !table) -> !sums {
  %ids = arith.constant dense<[[9, 0, 4], [4, 7, 1]]> : tensor<2x3xindex>
  %at = arith.constant dense<[2, 3, 9]> : tensor<3xindex>
  %0 = call @embed(%words, %places, %ids, %at) : (!table, !table, tensor<2x3xindex>, tensor<3xindex>) -> !sums
  return %0 : !sums
}

func.func @outside(%words: !table, %places: !table) -> !sums {
  %ids = arith.constant dense<[[9, 0, 4], [4, 7, 1]]> : tensor<2x3xindex>
  %at = arith.constant dense<[2, 3, 10]> : tensor<3xindex>
  %0 = call @embed(%words, %places, %ids, %at) : (!table, !table, tensor<2x3xindex>, tensor<3xindex>) -> !sums
  return %0 : !sums
}
