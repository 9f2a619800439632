// Products of any element type go through LDS.

// RUN: autosched-opt %s --autosched="device=gfx1100 trials=0 report=%t.json" -o %t
// RUN: FileCheck %s < %t.json
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: autosched-opt %s --autosched="device=sm_90 trials=0" -o %t
// CHECK-COUNT-3: "sketch": "contraction"

!a = tensor<33x41xcomplex<f32>>
!b = tensor<41x24xcomplex<f32>>
!c = tensor<33x24xcomplex<f32>>
func.func @complex(%a: !a, %b: !b, %c: !c) -> !c {
  %0 = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !c
  return %0 : !c
}

!bits = tensor<37x37xi1>
func.func @booleans(%a: !bits, %b: !bits, %c: !bits) -> !bits {
  %0 = linalg.matmul ins(%a, %b : !bits, !bits) outs(%c : !bits) -> !bits
  return %0 : !bits
}

!indices = tensor<37x37xindex>
func.func @indices(%a: !indices, %b: !indices, %c: !indices) -> !indices {
  %0 = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                       affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : !indices, !indices) outs(%c : !indices) {
  ^bb0(%x: index, %y: index, %sum: index):
    %product = arith.muli %x, %y : index
    %next = arith.addi %sum, %product : index
    linalg.yield %next : index
  } -> !indices
  return %0 : !indices
}
