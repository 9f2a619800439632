// RUN: autosched-opt %s --autosched-lower-nn -o %t.mlir
// RUN: autosched-opt %t.mlir --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %t.mlir --autosched="device=gfx942 trials=0" -o %t.out
// RUN: autosched-run %t.out --on=emulator --hazards --check=%t.mlir

// As transformers writes it: the heads of keys and values are repeated, and the
// mask compares gathered positions. The heads of a group become rows, and only
// the padding of the keys is loaded.
// CHECK:      func private @attention_2x96x48x16_f16(
// CHECK-SAME:   tensor<1x2x2x48x16xf16>, %{{.*}}: tensor<2x48x16xf16>, %{{.*}}: tensor<48xi1>,
// CHECK-NOT:  func private

!heads = tensor<1x4x48x16xf16>
!groups = tensor<1x2x2x48x16xf16>
!mask = tensor<1x1x48x48xi1>
#each = affine_map<(i) -> (i)>
func.func @f(%q: !heads, %k: tensor<1x2x48x16xf16>, %padding: tensor<48xi1>)
    -> tensor<1x4x48x16xf32> {
  %empty = tensor.empty() : !groups
  %copies = linalg.broadcast ins(%k : tensor<1x2x48x16xf16>) outs(%empty : !groups)
      dimensions = [2]
  %repeated = tensor.collapse_shape %copies [[0], [1, 2], [3], [4]] : !groups into !heads

  %line = tensor.empty() : tensor<48xi64>
  %positions = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
      outs(%line : tensor<48xi64>) {
  ^bb0(%out: i64):
    %index = linalg.index 0 : index
    %position = arith.index_cast %index : index to i64
    linalg.yield %position : i64
  } -> tensor<48xi64>
  %gathered = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
      outs(%line : tensor<48xi64>) {
  ^bb0(%out: i64):
    %zero = arith.constant 0 : index
    %last = arith.constant 47 : index
    %size = arith.constant 48 : index
    %index = linalg.index 0 : index
    %negative = arith.cmpi slt, %index, %zero : index
    %fromEnd = arith.addi %index, %size : index
    %wrapped = arith.select %negative, %fromEnd, %index : index
    %inside = arith.cmpi ult, %wrapped, %size : index
    cf.assert %inside, "out of range"
    %below = arith.minsi %wrapped, %last : index
    %clamped = arith.maxsi %below, %zero : index
    %position = tensor.extract %positions[%clamped] : tensor<48xi64>
    linalg.yield %position : i64
  } -> tensor<48xi64>
  %square = tensor.empty() : !mask
  %mask = linalg.generic {
      indexing_maps = [affine_map<(b, h, i, j) -> (i)>, affine_map<(b, h, i, j) -> (j)>,
                       affine_map<(b, h, i, j) -> (j)>,
                       affine_map<(b, h, i, j) -> (b, h, i, j)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%gathered, %gathered, %padding : tensor<48xi64>, tensor<48xi64>, tensor<48xi1>)
      outs(%square : !mask) {
  ^bb0(%query: i64, %key: i64, %isToken: i1, %out: i1):
    %isPast = arith.cmpi sle, %key, %query : i64
    %sees = arith.andi %isPast, %isToken : i1
    linalg.yield %sees : i1
  } -> !mask

  %0 = nn.attention(%q, %repeated, %repeated, %mask) {scale = 0.25}
      : (!heads, !heads, !heads, !mask) -> tensor<1x4x48x16xf32>
  return %0 : tensor<1x4x48x16xf32>
}
