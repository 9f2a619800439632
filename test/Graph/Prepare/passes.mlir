// The passes of the prepare stage run alone, and say what they decide.

// RUN: autosched-opt %s --autosched-decompose | FileCheck %s --check-prefix=APART
// APART-COUNT-2: linalg.generic
// APART-NEXT: ^bb0
// APART-NEXT: math.tanh

// RUN: autosched-opt %s --autosched-decompose --autosched-fuse-elementwise | FileCheck %s --check-prefix=FUSED
// FUSED: math.exp
// FUSED-NEXT: math.tanh

// RUN: autosched-opt %s --autosched-prepare --mlir-print-ir-after=autosched-decompose -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=APART

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" --remarks-filter='.*' -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WHY
// WHY: passes.mlir:[[#@LINE+8]]:{{.*}}layout{{.*}}has its weights repacked to the order [1, 0]
// WHY: passes.mlir:[[#@LINE+11]]:{{.*}}fusion{{.*}}takes in the producers of 1 of its 1 inputs
// WHY: passes.mlir:[[#@LINE+10]]:{{.*}}grouping{{.*}}is the epilogue of linalg.generic
// WHY: transform.autosched.tile_to_workgroups{{.*}}steps{{.*}}leaves
// WHY: autosched.kernel

func.func @layer(%x: tensor<64x32xf32>, %w: tensor<16x32xf32> {autosched.parameter},
                 %start: tensor<64x16xf32>) -> tensor<64x16xf32> {
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<64x32xf32>, tensor<16x32xf32>) outs(%start : tensor<64x16xf32>) -> tensor<64x16xf32>
  %1 = math.exp %0 : tensor<64x16xf32>
  %2 = math.tanh %1 : tensor<64x16xf32>
  return %2 : tensor<64x16xf32>
}
