// A scatter ends the task that computes its values. Its kernel stores only those,
// in place, under the model's schedules and under random ones.

// RUN: autosched-opt %s --autosched-set-device=device=gfx942 --autosched-prepare \
// RUN:   --autosched-partition -o %t.tasks
// RUN: autosched-opt %t.tasks --autosched-search=trials=0 --autosched-apply --autosched-plan -o %t.planned
// RUN: FileCheck %s --input-file=%t.planned
// RUN: autosched-opt %t.planned --autosched-lower -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=5
// RUN: autosched-run %t --entry=append --counters --json=- | FileCheck %s --check-prefix=ROW
// RUN: %python -c "import numpy; numpy.save('%t.npy', numpy.int64(1024))"
// RUN: not autosched-run %t --entry=append --on=emulator --input=%t.npy 2>&1 | FileCheck %s --check-prefix=RANGE
// RUN: autosched-test-draw %t.tasks 1 | autosched-opt --autosched-apply --autosched-plan --autosched-lower -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=9
// RUN: autosched-opt %s --autosched="device=gfx942 entry=project on=emulator trials=3" -o %t 2>&1 \
// RUN:   | not grep -i "wrong\|fail"
// RUN: autosched-run %t --on=emulator --check=%s

!cache = tensor<8x1024x64xf16>

// ROW: "launches": 1,
// ROW: "store_bytes": 1024,
// ROW-NOT: "launches"
// RANGE: an index is out of range for a dimension of size 1024
// CHECK-LABEL: func @append_run
// CHECK-NOT: gpu.memcpy
// CHECK: gpu.launch_func
// CHECK-NEXT: return
func.func @append(%position: tensor<i64>, %cache: !cache, %row: tensor<8x64xf16>)
    -> (!cache {autosched.updates = 1}) {
  %new = autosched.scatter %row into %cache at (d0, d1)[s0] -> (d0, s0, d1) with [%position]
      {index_maps = [affine_map<(d0, d1) -> ()>], checked} : tensor<8x64xf16>, tensor<i64> into !cache
  return %new : !cache
}

// The positions are computed where they are used, and the one that is advanced
// waits for that. Some rows may fall off the end.
// CHECK-LABEL: func @project_run
// CHECK-NOT: gpu.memcpy
// CHECK: gpu.launch_func @matmul_{{.*}}_scatter
// CHECK-NOT: gpu.memcpy
// CHECK: gpu.launch_func @map_scalar
// CHECK-NEXT: return
func.func @project(%length: tensor<i32> {autosched.state}, %cache: tensor<3x40x16xf32> {autosched.state},
                   %x: tensor<19x32xf32>, %w: tensor<32x48xf32> {autosched.parameter})
    -> (tensor<i32> {autosched.updates = 0}, tensor<3x40x16xf32> {autosched.updates = 1}) {
  %none = tensor.empty() : tensor<19xi32>
  %positions = linalg.generic {
      indexing_maps = [affine_map<(i) -> ()>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%length : tensor<i32>) outs(%none : tensor<19xi32>) {
  ^bb0(%first: i32, %out: i32):
    %i = linalg.index 0 : index
    %offset = arith.index_cast %i : index to i32
    %position = arith.addi %first, %offset : i32
    linalg.yield %position : i32
  } -> tensor<19xi32>
  %count = arith.constant dense<19> : tensor<i32>
  %longer = arith.addi %length, %count : tensor<i32>
  %zeros = arith.constant dense<0.0> : tensor<19x48xf32>
  %y = linalg.matmul ins(%x, %w : tensor<19x32xf32>, tensor<32x48xf32>)
                     outs(%zeros : tensor<19x48xf32>) -> tensor<19x48xf32>
  %heads = tensor.expand_shape %y [[0], [1, 2]] output_shape [19, 3, 16]
      : tensor<19x48xf32> into tensor<19x3x16xf32>
  %turned = tensor.empty() : tensor<3x19x16xf32>
  %rows = linalg.transpose ins(%heads : tensor<19x3x16xf32>) outs(%turned : tensor<3x19x16xf32>)
      permutation = [1, 0, 2]
  %new = autosched.scatter %rows into %cache at (h, t, d)[s0] -> (h, s0, d) with [%positions]
      {index_maps = [affine_map<(h, t, d) -> (t)>]}
      : tensor<3x19x16xf32>, tensor<19xi32> into tensor<3x40x16xf32>
  return %longer, %new : tensor<i32>, tensor<3x40x16xf32>
}

// An assignment through a view, which reads what it replaces.
// CHECK-LABEL: func @through_view_run
// CHECK-NOT: gpu.memcpy
// CHECK: return
func.func @through_view(%all: tensor<4x30x8xf32>, %x: tensor<2x8xf32>)
    -> (tensor<4x30x8xf32> {autosched.updates = 0}) {
  %layer = tensor.extract_slice %all[2, 0, 0] [1, 30, 8] [1, 1, 1] : tensor<4x30x8xf32> to tensor<30x8xf32>
  %old = tensor.extract_slice %layer[5, 0] [2, 8] [3, 1] : tensor<30x8xf32> to tensor<2x8xf32>
  %sum = arith.addf %old, %x : tensor<2x8xf32>
  %changed = tensor.insert_slice %sum into %layer[5, 0] [2, 8] [3, 1] : tensor<2x8xf32> into tensor<30x8xf32>
  %new = tensor.insert_slice %changed into %all[2, 0, 0] [1, 30, 8] [1, 1, 1]
      : tensor<30x8xf32> into tensor<4x30x8xf32>
  return %new : tensor<4x30x8xf32>
}

// CHECK-LABEL: func @at_size_run
// CHECK-NOT: gpu.memcpy
// CHECK: gpu.launch_func @dynamic_{{.*}}_scatter
// CHECK-NEXT: return
func.func @at_size(%cache: tensor<40x8xf32>, %x: tensor<?x8xf32>) -> (tensor<40x8xf32> {autosched.updates = 0})
    attributes {autosched.requires = affine_map<()[n] -> (20 - n)>, autosched.messages = ["too many rows"]} {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x8xf32>
  %y = math.exp %x : tensor<?x8xf32>
  %new = tensor.insert_slice %y into %cache[%n, 0] [%n, 8] [1, 1] : tensor<?x8xf32> into tensor<40x8xf32>
  return %new : tensor<40x8xf32>
}

// Both values are read together, so the old one must be kept.
// CHECK-LABEL: func @old_value_run
// CHECK: gpu.memcpy
func.func @old_value(%cache: tensor<?x8xf32>, %row: tensor<8xf32>, %position: tensor<i64>)
    -> (tensor<?x8xf32> {autosched.updates = 0}, tensor<?x8xf32>) {
  %new = autosched.scatter %row into %cache at (d0)[s0] -> (s0, d0) with [%position]
      {index_maps = [affine_map<(d0) -> ()>]} : tensor<8xf32>, tensor<i64> into tensor<?x8xf32>
  %change = arith.subf %new, %cache : tensor<?x8xf32>
  return %new, %change : tensor<?x8xf32>, tensor<?x8xf32>
}

// A thread would overwrite what another has yet to read.
// CHECK-LABEL: func @transpose_run
// CHECK: gpu.launch_func
// CHECK: gpu.memcpy
func.func @transpose(%x: tensor<96x96xf32>) -> (tensor<96x96xf32> {autosched.updates = 0}) {
  %none = tensor.empty() : tensor<96x96xf32>
  %y = linalg.transpose ins(%x : tensor<96x96xf32>) outs(%none : tensor<96x96xf32>) permutation = [1, 0]
  return %y : tensor<96x96xf32>
}
