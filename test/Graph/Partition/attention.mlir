// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched-set-device="device=gfx942 reorder=false" \
// RUN:   --autosched-prepare --autosched-partition | not grep @attention_
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 entry=keys_first" -o %t
// RUN: autosched-run %t --on=emulator --check=%s
// Tasks that were cut before reordering was forbidden still have a schedule.
// RUN: autosched-opt %s --autosched-prepare=entry=plain --autosched-partition \
// RUN:   --autosched-search="device=gfx942 trials=0 reorder=false" | not grep make_online

// RUN: autosched-opt %{workloads}/transformer.mlir --autosched-prepare=entry=bert_layer \
// RUN:   --autosched-partition | FileCheck %s --check-prefix=BERT
// BERT:       autosched.precision = f16
// BERT-LABEL: func @bert_layer
// BERT:       call @matmul_128x2304x768_tb_f16_bias(
// BERT-NOT:   call
// BERT:       call @attention_12x128x128x64_f16(
// BERT-NOT:   call
// BERT:       call @matmul_128x768x768_tb_f16_bias_residual(
// BERT-NEXT:  call @rows_sum_sum_map_128x768
// BERT-NEXT:  call @matmul_128x3072x768_tb_f16_bias_mul_erf_add(
// BERT-NEXT:  call @matmul_128x768x3072_tb_f16_bias_residual(
// BERT-NEXT:  call @rows_sum_sum_map_128x768
// BERT-NOT:   call
// BERT:       return

!square = tensor<16x16xf32>

func.func private @product(%a: !square, %b: !square) -> !square {
  %zeros = arith.constant dense<0.0> : !square
  %0 = linalg.matmul ins(%a, %b : !square, !square) outs(%zeros : !square) -> !square
  return %0 : !square
}

// CHECK-LABEL: func @plain
// CHECK-NEXT:    call @attention_1x16x16x16
// CHECK-NEXT:    return
func.func @plain(%q: !square, %k: !square, %v: !square) -> !square {
  %0 = call @product(%q, %k) : (!square, !square) -> !square
  %1 = linalg.softmax dimension(1) ins(%0 : !square) outs(%q : !square) -> !square
  %2 = call @product(%1, %v) : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: func @keys_first
// CHECK-NEXT:    call @attention_1x16x16x16
// CHECK-NEXT:    return
func.func @keys_first(%k: !square, %q: !square, %v: !square) -> !square {
  %0 = call @product(%k, %q) : (!square, !square) -> !square
  %1 = linalg.transpose ins(%0 : !square) outs(%q : !square) permutation = [1, 0]
  %2 = linalg.softmax dimension(1) ins(%1 : !square) outs(%q : !square) -> !square
  %3 = call @product(%2, %v) : (!square, !square) -> !square
  return %3 : !square
}

// CHECK-LABEL: func @returns_weights
// CHECK-NOT:     @attention
// CHECK:         return
func.func @returns_weights(%q: !square, %k: !square, %v: !square) -> (!square, !square) {
  %0 = call @product(%q, %k) : (!square, !square) -> !square
  %1 = linalg.softmax dimension(1) ins(%0 : !square) outs(%q : !square) -> !square
  %2 = call @product(%1, %v) : (!square, !square) -> !square
  return %1, %2 : !square, !square
}

// CHECK-LABEL: func @softmax_of_columns
// CHECK-NOT:     @attention
// CHECK:         return
func.func @softmax_of_columns(%q: !square, %k: !square, %v: !square) -> !square {
  %0 = call @product(%q, %k) : (!square, !square) -> !square
  %1 = linalg.softmax dimension(0) ins(%0 : !square) outs(%q : !square) -> !square
  %2 = call @product(%1, %v) : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: func @sums_over_queries
// CHECK-NOT:     @attention
// CHECK:         return
func.func @sums_over_queries(%q: !square, %k: !square, %v: !square) -> !square {
  %0 = call @product(%q, %k) : (!square, !square) -> !square
  %1 = linalg.softmax dimension(1) ins(%0 : !square) outs(%q : !square) -> !square
  %2 = call @product(%v, %1) : (!square, !square) -> !square
  return %2 : !square
}

// CHECK-LABEL: func @weights_as_values
// CHECK-NOT:     @attention
// CHECK:         return
func.func @weights_as_values(%q: !square, %k: !square) -> !square {
  %0 = call @product(%q, %k) : (!square, !square) -> !square
  %1 = linalg.softmax dimension(1) ins(%0 : !square) outs(%q : !square) -> !square
  %2 = call @product(%1, %1) : (!square, !square) -> !square
  return %2 : !square
}

// CHECK: func private @attention_1x16x16x16{{.*}} flops = 16384>
