// A row's exponentials are computed once and share one division, which stays
// right for divisors at both ends of the range.

// RUN: autosched-opt %s --autosched-prepare --autosched-partition \
// RUN:   --autosched-search="device=gfx942 trials=0" --autosched-apply | FileCheck %s
// RUN: autosched-opt %s --autosched-prepare --autosched-partition \
// RUN:   --autosched-search="device=gfx942 trials=0 reorder=false" --autosched-apply \
// RUN:   | FileCheck %s --check-prefix=STRICT --implicit-check-not=math.absf
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s

// CHECK-LABEL: gpu.func @rows_max_sum_map
// CHECK: math.absf
// CHECK: arith.divf
// CHECK-NOT: arith.divf
// CHECK: gpu.return
// STRICT: arith.divf
func.func @softmax(%x: tensor<64x1024xf32>) -> tensor<64x1024xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<64x1024xf32>) outs(%x : tensor<64x1024xf32>)
      -> tensor<64x1024xf32>
  return %0 : tensor<64x1024xf32>
}

!rows = tensor<2x65536xf32>
func.func @extremes(%x: !rows) -> !rows {
  %shifts = arith.constant dense<[-90.0, 86.0]> : tensor<2xf32>
  %divisors = arith.constant dense<[1.0e-39, 3.0e38]> : tensor<2xf32>
  %0 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%shifts, %divisors : tensor<2xf32>, tensor<2xf32>) outs(%x : !rows) {
  ^bb0(%shift: f32, %divisor: f32, %in: f32):
    %sum = arith.addf %in, %shift : f32
    %power = math.exp %sum : f32
    %quotient = arith.divf %power, %divisor : f32
    linalg.yield %quotient : f32
  } -> !rows
  return %0 : !rows
}
