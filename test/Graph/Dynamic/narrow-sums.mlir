// Dynamic sums of narrow floats accumulate in f32, as static ones and the
// reference do. In their own type they would be far off at this length.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 sizes=32" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --entry=narrow_sums --sizes=3,5000,5000 --tolerance=0.001
// RUN: autosched-run %t --on=emulator --check=%s --entry=narrow_product --sizes=5,3000,3000,7,5,7 --tolerance=0.008

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 entry=narrow_product" | FileCheck %s --check-prefix=WIDE
// WIDE: autosched.wide_sums
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 reorder=false" | FileCheck %s --check-prefix=NARROW
// NARROW-NOT: autosched.wide_sums

func.func @narrow_sums(%x: tensor<?x?xf16>, %y: tensor<4x300xf16>, %z: tensor<4x?xf16>) -> (tensor<?xf16>, tensor<4xf16>, tensor<4xf16>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f16
  %zeros = arith.constant dense<0.0> : tensor<4xf16>
  %rows = tensor.dim %x, %c0 : tensor<?x?xf16>
  %empty = tensor.empty(%rows) : tensor<?xf16>
  %init = linalg.fill ins(%zero : f16) outs(%empty : tensor<?xf16>) -> tensor<?xf16>
  %0 = linalg.reduce {arith.addf} ins(%x : tensor<?x?xf16>) outs(%init : tensor<?xf16>) dimensions = [1]
  %1 = linalg.reduce {arith.addf} ins(%y : tensor<4x300xf16>) outs(%zeros : tensor<4xf16>) dimensions = [1]
  %2 = linalg.reduce {arith.addf} ins(%z : tensor<4x?xf16>) outs(%zeros : tensor<4xf16>) dimensions = [1]
  return %0, %1, %2 : tensor<?xf16>, tensor<4xf16>, tensor<4xf16>
}

func.func @narrow_product(%a: tensor<?x?xbf16>, %b: tensor<?x?xbf16>, %c: tensor<?x?xbf16>) -> tensor<?x?xbf16> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xbf16>, tensor<?x?xbf16>) outs(%c : tensor<?x?xbf16>) -> tensor<?x?xbf16>
  return %0 : tensor<?x?xbf16>
}
