// A softmax may merge dynamic dimensions. Their divisions cancel, so attention
// is fused all the same, and skips the blocks that its mask hides.

// RUN: autosched-opt %s --autosched-prepare=sizes=2,256,2,256,2,256 --autosched-partition \
// RUN:   --autosched-search="device=gfx942 trials=0" | FileCheck %s
// CHECK: make_online

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=2,256,2,256,2,256 schedules=%S/Inputs/online" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=2,37,2,37,2,37

!queries = tensor<?x2x3x?x32xf16>
!keys = tensor<?x2x?x32xf16>
!scores = tensor<?x2x3x?x?xf32>
!rows = tensor<?x?xf32>
!result = tensor<?x2x3x?x32xf32>

func.func @attention(%q: !queries, %k: !keys, %v: !keys) -> !result {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %batch = tensor.dim %q, %c0 : !queries
  %length = tensor.dim %q, %c3 : !queries
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%batch, %length, %length] : !scores
  %scores = linalg.contract indexing_maps = [affine_map<(b, h, g, m, n, k) -> (b, h, g, m, k)>,
                                             affine_map<(b, h, g, m, n, k) -> (b, h, n, k)>,
                                             affine_map<(b, h, g, m, n, k) -> (b, h, g, m, n)>]
      ins(%q, %k : !queries, !keys) outs(%zeros : !scores) -> !scores
  %logits = linalg.map ins(%scores : !scores) outs(%zeros : !scores) (%score: f32, %out: f32) {
    %query = linalg.index 3 : index
    %key = linalg.index 4 : index
    %is_seen = arith.cmpi sle, %key, %query : index
    %never = arith.constant 0xFF800000 : f32
    %logit = arith.select %is_seen, %score, %never : f32
    linalg.yield %logit : f32
  }
  %rows = tensor.collapse_shape %logits [[0, 1, 2, 3], [4]] : !scores into !rows
  %softmax = linalg.softmax dimension(1) ins(%rows : !rows) outs(%rows : !rows) -> !rows
  %rounded = arith.truncf %softmax : !rows to tensor<?x?xf16>
  %weights = tensor.expand_shape %rounded [[0, 1, 2, 3], [4]] output_shape [%batch, 2, 3, %length, %length]
      : tensor<?x?xf16> into tensor<?x2x3x?x?xf16>
  %start = tensor.splat %zero[%batch, %length] : !result
  %0 = linalg.contract indexing_maps = [affine_map<(b, h, g, m, n, k) -> (b, h, g, m, k)>,
                                        affine_map<(b, h, g, m, n, k) -> (b, h, k, n)>,
                                        affine_map<(b, h, g, m, n, k) -> (b, h, g, m, n)>]
      ins(%weights, %v : tensor<?x2x3x?x?xf16>, !keys) outs(%start : !result) -> !result
  return %0 : !result
}
