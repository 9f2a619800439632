// RUN: rm -rf %t && autosched-opt %s --autosched-set-device=device=sm_90 --autosched-prepare=sizes=256 \
// RUN:   --autosched-partition | autosched-test-draw - 1 matrix:async,split=1 \
// RUN:   | autosched-opt --autosched-apply --autosched-dump-kernels=dump=%t -o /dev/null
// RUN: cat %t/*.ptx | FileCheck %s

// A copy at a dynamic edge takes a predicate, and not a number of bytes.
// CHECK: cp.async.c{{[ag]}}.shared.global [%rd{{[0-9]+}}], [%rd{{[0-9]+}}], 16, %p

func.func @product(%a: tensor<?x64xf16>, %b: tensor<?x64xf16>, %c: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %0 = linalg.contract indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
                                        affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : tensor<?x64xf16>, tensor<?x64xf16>) outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}
