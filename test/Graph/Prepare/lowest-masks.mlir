// A mask of the lowest finite number becomes one of -inf, whose blocks can be
// skipped, unless it may hide a whole row. Such a row is the mean of the values.
// DEFINE: %{prepare} = autosched-opt --autosched-prepare
// RUN: %{prepare} %s | FileCheck %s
// RUN: sed 's/cmpi sle/cmpi slt/' %s > %t.strict.mlir
// RUN: %{prepare} %t.strict.mlir | FileCheck %s --check-prefix=KEPT
// RUN: sed 's/cmpi sle/cmpi ne/' %s | %{prepare} | FileCheck %s --check-prefix=KEPT
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: autosched-opt %t.strict.mlir --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%t.strict.mlir

// CHECK:      %[[NEVER:.+]] = arith.constant 0xFF800000
// CHECK-NEXT: arith.select %{{.+}}, %{{.+}}, %[[NEVER]]
// KEPT:       %[[LOWEST:.+]] = arith.constant -3.40282347E+38
// KEPT:       arith.select %{{.+}}, %{{.+}}, %[[LOWEST]]

!rows = tensor<40x8xf32>
!scores = tensor<40x40xf32>
func.func @f(%q: !rows, %k: tensor<8x40xf32>, %v: !rows) -> !rows {
  %zeros = arith.constant dense<0.0> : !scores
  %mask = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} outs(%zeros : !scores) {
  ^bb0(%zero: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %sees = arith.cmpi sle, %j, %i : index
    %lowest = arith.constant 0xFF7FFFFF : f32
    %term = arith.select %sees, %zero, %lowest : f32
    linalg.yield %term : f32
  } -> !scores
  %0 = linalg.matmul ins(%q, %k : !rows, tensor<8x40xf32>) outs(%zeros : !scores) -> !scores
  %1 = arith.addf %0, %mask : !scores
  %2 = linalg.softmax dimension(1) ins(%1 : !scores) outs(%zeros : !scores) -> !scores
  %start = arith.constant dense<0.0> : !rows
  %3 = linalg.matmul ins(%2, %v : !scores, !rows) outs(%start : !rows) -> !rows
  return %3 : !rows
}
