// Dynamic layers get the tasks that static ones do, and are right at any size
// under the model's schedules and under random ones.

// RUN: autosched-opt %s --autosched-set-device=device=gfx942 --autosched-prepare=sizes=24 \
// RUN:   --autosched-partition -o %t.tasks
// RUN: FileCheck %s --input-file=%t.tasks
// DEFINE: %{check} = autosched-run %t --on=emulator --check=%s
// DEFINE: %{lower} = autosched-opt --autosched-apply --autosched-plan --autosched-lower -o %t
// RUN: autosched-opt %t.tasks --autosched-search=trials=0 | %{lower}
// RUN: %{check} --sizes=1
// RUN: %{check} --entry=attention --sizes=2,37,2,70,2,70
// RUN: %{check} --entry=softmax --sizes=3,0
// RUN: autosched-test-draw %t.tasks 1 | %{lower} && %{check} --sizes=5
// RUN: autosched-test-draw %t.tasks 2 | %{lower} && %{check} --sizes=9

!tokens = tensor<?x?x16xf32>
!scores = tensor<?x?x?xf32>
#projection = {
  indexing_maps = [affine_map<(b, s, n, k) -> (b, s, k)>, affine_map<(b, s, n, k) -> (n, k)>,
                   affine_map<(b, s, n, k) -> (b, s, n)>],
  iterator_types = ["parallel", "parallel", "parallel", "reduction"]
}

// CHECK-LABEL: func @softmax(
// CHECK:         call @dynamic_rows_max_sum_map_24x24x16_div(
// CHECK-NEXT:    return
func.func @softmax(%x: !tokens) -> !tokens {
  %0 = linalg.softmax dimension(2) ins(%x : !tokens) outs(%x : !tokens) -> !tokens
  return %0 : !tokens
}

func.func private @zeros_like(%x: !tokens) -> !tokens {
  %zero = arith.constant 0.0 : f32
  %0 = linalg.fill ins(%zero : f32) outs(%x : !tokens) -> !tokens
  return %0 : !tokens
}

func.func private @project(%x: !tokens, %w: tensor<16x16xf32>) -> !tokens {
  %zeros = call @zeros_like(%x) : (!tokens) -> !tokens
  %0 = linalg.generic #projection ins(%x, %w : !tokens, tensor<16x16xf32>) outs(%zeros : !tokens) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> !tokens
  return %0 : !tokens
}

// The weights are stacked once, and one product gives both results.
// CHECK-LABEL: func @siblings(
// CHECK:         call @map_2x16x16(%arg1, %arg2)
// CHECK:         call @dynamic_matmul_576x32x16(
// CHECK-NOT:     call @dynamic_matmul
// CHECK:         return
func.func @siblings(%x: !tokens, %u: tensor<16x16xf32> {autosched.parameter},
                 %v: tensor<16x16xf32> {autosched.parameter}) -> !tokens {
  %0 = call @project(%x, %u) : (!tokens, tensor<16x16xf32>) -> !tokens
  %1 = call @project(%x, %v) : (!tokens, tensor<16x16xf32>) -> !tokens
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %x, %c0 : !tokens
  %length = tensor.dim %x, %c1 : !tokens
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%batch, %length, %length] : !scores
  %2 = linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
                                            affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%0, %1 : !tokens, !tokens) outs(%zeros : !scores) -> !scores
  %3 = linalg.batch_matmul ins(%2, %x : !scores, !tokens) outs(%x : !tokens) -> !tokens
  return %3 : !tokens
}

// CHECK-LABEL: func @attention(
// CHECK-NOT:     call
// CHECK:         call @dynamic_attention_24x24x24x16(
// CHECK-NEXT:    return
func.func @attention(%q: !tokens, %k: !tokens, %v: !tokens) -> !tokens {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %batch = tensor.dim %q, %c0 : !tokens
  %queries = tensor.dim %q, %c1 : !tokens
  %keys = tensor.dim %k, %c1 : !tokens
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%batch, %queries, %keys] : !scores
  %scores = linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>,
                                                 affine_map<(b, m, n, k) -> (b, m, n)>]
      ins(%q, %k : !tokens, !tokens) outs(%zeros : !scores) -> !scores
  %logits = linalg.map ins(%scores : !scores) outs(%zeros : !scores) (%score: f32, %out: f32) {
    %query = linalg.index 1 : index
    %key = linalg.index 2 : index
    %is_seen = arith.cmpi sle, %key, %query : index
    %never = arith.constant 0xFF800000 : f32
    %logit = arith.select %is_seen, %score, %never : f32
    linalg.yield %logit : f32
  }
  %weights = linalg.softmax dimension(2) ins(%logits : !scores) outs(%zeros : !scores) -> !scores
  %start = call @zeros_like(%q) : (!tokens) -> !tokens
  %0 = linalg.batch_matmul ins(%weights, %v : !scores, !tokens) outs(%start : !tokens) -> !tokens
  return %0 : !tokens
}

// The image between the two has its channels last.
// CHECK-LABEL: func @convolutions(
// CHECK:         call @dynamic_conv2d_24x8x8x4_4_k3s1_tanh({{.*}} -> tensor<?x6x6x4xf32>
// CHECK:         call @dynamic_conv2d_24x6x6x4_4_k3s1(
func.func @convolutions(%x: tensor<?x4x8x8xf32>, %w: tensor<4x4x3x3xf32> {autosched.parameter}) -> tensor<?x4x4x4xf32> {
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %x, %c0 : tensor<?x4x8x8xf32>
  %zero = arith.constant 0.0 : f32
  %first = tensor.splat %zero[%batch] : tensor<?x4x6x6xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<?x4x8x8xf32>, tensor<4x4x3x3xf32>)
      outs(%first : tensor<?x4x6x6xf32>) -> tensor<?x4x6x6xf32>
  %1 = math.tanh %0 : tensor<?x4x6x6xf32>
  %second = tensor.splat %zero[%batch] : tensor<?x4x4x4xf32>
  %2 = linalg.conv_2d_nchw_fchw ins(%1, %w : tensor<?x4x6x6xf32>, tensor<4x4x3x3xf32>)
      outs(%second : tensor<?x4x4x4xf32>) -> tensor<?x4x4x4xf32>
  return %2 : tensor<?x4x4x4xf32>
}
