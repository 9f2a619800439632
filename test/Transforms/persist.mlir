// RUN: autosched-opt %s --transform-interpreter --mlir-print-local-scope | FileCheck %s

// Of 6 tiles, the first two workgroups take two each.
// CHECK: autosched.kernel grid [4]
// CHECK:   %[[COUNT:.+]] = affine.apply affine_map<(d0) -> ((-d0 + 6) ceildiv 4)>
// CHECK:   scf.for %{{.*}} to %[[COUNT]]
// CHECK:     affine.min affine_map<(d0, d1) -> (d0 + d1 * 4, 5)>
// CHECK:     linalg.generic
// CHECK:     autosched.write
// CHECK-NEXT: }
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
    transform.autosched.persist %tile workgroups 4 : (!op) -> ()
    transform.yield
  }
}
