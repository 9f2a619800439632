// RUN: autosched-opt %s --split-input-file --transform-interpreter \
// RUN:   --verify-diagnostics=only-expected --mlir-print-local-scope | FileCheck %s

// The last 2 of 6 tiles give 9 steps each to 4 workgroups, which take 5 each.
// CHECK-LABEL: func @matmul
// CHECK: %[[PARTS:.+]] = autosched.kernel grid [4] -> tensor<5x4x4xf32>
// CHECK:   scf.for
// CHECK:     %[[PART:.+]] = scf.for
// CHECK:     autosched.write %[[PART]]
// CHECK: autosched.kernel grid [6] -> tensor<8x12xf32>
// CHECK:   %[[KEPT:.+]] = affine.apply affine_map<(d0) -> (((d0 + 2) floordiv 6) * -9 + 10)>
// CHECK:   %[[FOLDED:.+]] = scf.for
// CHECK:     autosched.read %[[PARTS]]
// CHECK:   scf.for %{{.*}} to %[[KEPT]] {{.*}} = %[[FOLDED]])
func.func @matmul(%a: tensor<8x80xf32>, %b: tensor<80x12xf32>, %c: tensor<8x12xf32>)
    -> tensor<8x12xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<8x80xf32>, tensor<80x12xf32>)
      outs(%c : tensor<8x12xf32>) -> tensor<8x12xf32>
  return %0 : tensor<8x12xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [4, 4] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 8 : (!op) -> (!op, !op)
    %partial:2 = transform.autosched.stream_reduction %step tiles 2 workgroups 4 : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

func.func @matmul(%a: tensor<8x80xf32>, %b: tensor<80x12xf32>, %c: tensor<8x12xf32>)
    -> tensor<8x12xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<8x80xf32>, tensor<80x12xf32>)
      outs(%c : tensor<8x12xf32>) -> tensor<8x12xf32>
  return %0 : tensor<8x12xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [4, 4] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 8 : (!op) -> (!op, !op)
    // expected-error @below {{7 tiles cannot be streamed, since the kernel has 6}}
    %partial:2 = transform.autosched.stream_reduction %step tiles 7 workgroups 4 : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

func.func @matmul(%a: tensor<8x80xf32>, %b: tensor<80x12xf32>, %c: tensor<8x12xf32>)
    -> tensor<8x12xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<8x80xf32>, tensor<80x12xf32>)
      outs(%c : tensor<8x12xf32>) -> tensor<8x12xf32>
  return %0 : tensor<8x12xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [4, 4] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 80 : (!op) -> (!op, !op)
    // expected-error @below {{a constant of at least 2}}
    %partial:2 = transform.autosched.stream_reduction %step tiles 2 workgroups 4 : (!op) -> (!op, !op)
    transform.yield
  }
}

// -----

func.func @matmul(%a: tensor<8x80xf32>, %b: tensor<80x12xf32>, %c: tensor<8x12xf32>)
    -> tensor<8x12xf32> {
  %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<8x80xf32>, tensor<80x12xf32>)
      outs(%c : tensor<8x12xf32>) -> tensor<8x12xf32>
  return %0 : tensor<8x12xf32>
}

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [4, 4] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 8 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 : (!op) -> ()
    // expected-error @below {{must not have LDS or threads yet}}
    %partial:2 = transform.autosched.stream_reduction %step tiles 2 workgroups 4 : (!op) -> (!op, !op)
    transform.yield
  }
}
