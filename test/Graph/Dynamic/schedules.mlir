// Dynamic tasks have the schedules that static ones do, and each is right at
// sizes far from those that it was drawn for.

// DEFINE: %{tasks} = autosched-opt %s -o %t.tasks --autosched-set-device=device=gfx942 --autosched-prepare
// DEFINE: %{draw} = autosched-test-draw %t.tasks
// DEFINE: %{lower} = tee %t.scheduled | autosched-opt --autosched-apply --autosched-plan --autosched-verify --autosched-lower -o %t
// DEFINE: %{check} = autosched-run %t --on=emulator --hazards --check=%s

// RUN: %{tasks}="entry=softmax sizes=8,100" --autosched-partition
// RUN: %{draw} 1 rows | %{lower}
// RUN: autosched-opt %t.scheduled --autosched-apply | FileCheck %s --check-prefix=ONE
// ONE: autosched.launch
// ONE-NOT: autosched.launch
// RUN: %{check} --entry=softmax --sizes=5,2
// RUN: %{check} --entry=softmax --sizes=3,1001

// A bound spares a row its loops, but an empty reduction still takes no step.
// RUN: %{tasks}="entry=softmax sizes=8,128 max-sizes=64,128" --autosched-partition
// RUN: %{draw} 1 rows | %{lower}
// RUN: autosched-opt %t.scheduled --autosched-apply --canonicalize | not grep scf.for
// RUN: %{check} --entry=softmax --sizes=3,77
// RUN: %{tasks}="entry=maxima sizes=8 max-sizes=8" --autosched-partition
// RUN: %{draw} 1 reduction:depth=8 | %{lower}
// RUN: %{check} --entry=maxima --sizes=0

// RUN: %{tasks}="entry=convolution sizes=2,16,16" --autosched-partition
// RUN: %{draw} 1 winograd2 | %{lower} && grep winograd %t.scheduled
// RUN: %{check} --entry=convolution --sizes=3,5,8
// RUN: %{draw} 1 winograd4 | %{lower} && grep winograd %t.scheduled
// RUN: %{check} --entry=convolution --sizes=1,1,1
// RUN: %{check} --entry=convolution --sizes=2,9,14
// RUN: FileCheck %s --input-file=%t --check-prefix=FILTER
// FILTER:      func @convolution_once(
// FILTER-NOT:  func.func
// FILTER:        gpu.launch_func

// RUN: %{tasks}="entry=deep sizes=16,4096,4096" --autosched-partition
// RUN: %{draw} 1 matrix:split=8,buffer_loads | %{lower} && grep split_reduction %t.scheduled
// RUN: %{check} --entry=deep --sizes=19,3,3
// RUN: %{check} --entry=deep --sizes=5,777,777

// RUN: %{tasks}="entry=group_sums sizes=64,64" --autosched-partition
// RUN: %{draw} 1 reduction:split=4,depth=8 | %{lower} && grep split_reduction %t.scheduled
// RUN: %{check} --entry=group_sums --sizes=1,3
// RUN: %{check} --entry=group_sums --sizes=23,41

// The sum goes through memory in its order, in vectors and without a division.
// RUN: autosched-opt %t.scheduled --autosched-apply \
// RUN:   | FileCheck %s --check-prefix=SWEEP --implicit-check-not=arith.maxsi
// SWEEP: vector.load {{.*}} vector<8xf16>

func.func @softmax(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<?x?xf32>) outs(%x : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

func.func @maxima(%x: tensor<5x?xf32>, %start: tensor<5xf32>) -> tensor<5xf32> {
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<5x?xf32>) outs(%start : tensor<5xf32>) dimensions = [1]
  return %0 : tensor<5xf32>
}

!image = tensor<?x?x?x8xf32>
func.func @convolution(%x: !image, %w: tensor<3x3x8x8xf32> {autosched.parameter}) -> !image {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %v: index, %c: index):
    tensor.yield %zero : f32
  } : !image to !image
  %zeros = linalg.fill ins(%zero : f32) outs(%x : !image) -> !image
  %0 = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : !image, tensor<3x3x8x8xf32>) outs(%zeros : !image) -> !image
  %1 = arith.addf %0, %x : !image
  return %1 : !image
}

func.func @deep(%a: tensor<?x?xf16>, %b: tensor<?x32xf16>) -> tensor<?x32xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf16>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%m] : tensor<?x32xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x32xf16>) outs(%zeros : tensor<?x32xf32>) -> tensor<?x32xf32>
  return %0 : tensor<?x32xf32>
}

// As a group norm has them after its images have become NHWC.
func.func @group_sums(%x: tensor<?x?x4x8xf16>) -> tensor<4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(g, c, h, w) -> (h, w, g, c)>, affine_map<(g, c, h, w) -> (g)>],
                       iterator_types = ["parallel", "reduction", "reduction", "reduction"]}
      ins(%x : tensor<?x?x4x8xf16>) outs(%zeros : tensor<4xf32>) {
  ^bb0(%a: f16, %sum: f32):
    %wide = arith.extf %a : f16 to f32
    %next = arith.addf %sum, %wide : f32
    linalg.yield %next : f32
  } -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
