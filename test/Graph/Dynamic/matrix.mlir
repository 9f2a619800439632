// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 sizes=1024 dump=%t.gfx942" -o %t.gfx942.mlir
// RUN: autosched-opt %s --autosched="device=gfx1201 trials=0 variants=1 sizes=1024 dump=%t.gfx1201" -o %t.gfx1201.mlir
// RUN: grep bind_matrix %t.gfx942/*.mlir && grep bind_matrix %t.gfx1201/*.mlir
// RUN: autosched-run %t.gfx942.mlir --on=emulator --check=%s --sizes=70,333,333,129,70,129
// RUN: autosched-run %t.gfx942.mlir --on=emulator --check=%s --sizes=1,3,3,2,1,2
// RUN: autosched-run %t.gfx1201.mlir --on=emulator --check=%s --sizes=70,333,333,129,70,129

func.func @product(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>, %c: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x?xf16>)
      outs(%c : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
