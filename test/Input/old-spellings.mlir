// One run says what to change for each older spelling.

// RUN: not autosched-opt %s 2>&1 | FileCheck %s --implicit-check-not="note: '"
// RUN: not autosched-run %s 2>&1 | FileCheck %s --implicit-check-not="note: '"

// A comment on tensor.pack gets no note.
// CHECK: error:
// CHECK: :[[@LINE+1]]:1: note: 'util.func' is IREE's: write 'func.func'
util.func public @f(%x: tensor<8xf32>, %m: tensor<2x2xf32>, %s: f32) {
  %new = tensor.expand_shape %x [[0, 1]] output_shape [2, 4] : tensor<8xf32> into tensor<2x4xf32>
  // CHECK: :[[@LINE+1]]:8: note: 'tensor.expand_shape' needs {{.*}}output_shape
  %0 = tensor.expand_shape %x [[0, 1]] : tensor<8xf32> into tensor<2x4xf32>
  // CHECK: :[[@LINE+1]]:8: note: {{.*}} (k, m)>, affine_map<(m, n, k) -> (k, n)>
  %1 = linalg.matmul_transpose_a ins(%m, %m : !m, !m) outs(%m : !m) -> !m
  // CHECK: :[[@LINE+1]]:8: note: {{.*}} (m, k)>, affine_map<(m, n, k) -> (n, k)>
  %2 = linalg.matmul_transpose_b ins(%m, %m : !m, !m) outs(%m : !m) -> !m
  // CHECK: :[[@LINE+1]]:9: note: {{.*}} 'arith.maximumf'
  %3 = "arith.maxf"(%s, %s) : (f32, f32) -> f32
  %4 = arith.maxf %s, %s : f32
  // CHECK: :[[@LINE+1]]:8: note: {{.*}} 'linalg.pack'
  %5 = tensor.pack %x inner_dims_pos = [0] inner_tiles = [4] into %0 : !x -> !y
  %6 = linalg.map ins(%x : !x) outs(%x : !x) (%in: f32, %out: f32) {}
  // CHECK: :[[@LINE+1]]:8: note: 'linalg.map' needs a block argument
  %7 = linalg.map ins(%x : !x) outs(%x : !x)
      (%in: f32) {}
}
