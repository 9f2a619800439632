// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected | FileCheck %s

// CHECK-LABEL: func @quantized
// CHECK: %[[ROWS:.+]] = linalg.generic {{.*}}["parallel", "reduction"]{{.*}} outs(%{{.*}} : tensor<8xi32>)
// CHECK: %[[COLUMNS:.+]] = linalg.generic {{.*}}["parallel", "reduction"]{{.*}} outs(%{{.*}} : tensor<4xi32>)
// CHECK: %[[INITIAL:.+]] = linalg.generic {{.*}} %[[ROWS]], %[[COLUMNS]] :
// CHECK: linalg.generic {{.*}} ins(%arg0, %arg1 : {{.*}} outs(%[[INITIAL]] :
// CHECK-NOT: arith.subi
func.func @quantized(%a: tensor<8x32xi8>, %b: tensor<32x4xi8>, %c: tensor<8x4xi32>)
    -> tensor<8x4xi32> {
  %x = arith.constant 3 : i32
  %y = arith.constant -5 : i32
  %0 = linalg.quantized_matmul {autosched.root}
      ins(%a, %b, %x, %y : tensor<8x32xi8>, tensor<32x4xi8>, i32, i32)
      outs(%c : tensor<8x4xi32>) -> tensor<8x4xi32>
  return %0 : tensor<8x4xi32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %gemm = transform.autosched.view_as_contraction %op : (!op) -> !op
    %product, %sums = transform.autosched.expand_zero_points %gemm : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

func.func @plain(%a: tensor<8x32xi8>, %b: tensor<32x4xi8>, %c: tensor<8x4xi32>)
    -> tensor<8x4xi32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<8x32xi8>, tensor<32x4xi8>)
      outs(%c : tensor<8x4xi32>) -> tensor<8x4xi32>
  return %0 : tensor<8x4xi32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task
        : (!transform.any_op) -> !transform.any_op
    // expected-error @below {{the op is not a contraction with zero points}}
    %product, %sums = transform.autosched.expand_zero_points %op
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
