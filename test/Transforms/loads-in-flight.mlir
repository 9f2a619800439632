// RUN: autosched-opt %s --autosched-apply | FileCheck %s

// The next tile's loads precede a step's arithmetic, and their masks follow it.
// CHECK-LABEL: gpu.func @matmul
// CHECK: scf.for
// CHECK: %[[NEXT:.+]] = memref.load %{{.*}} : memref<240xf32>
// CHECK-NOT: arith.select {{.*}} : f32
// CHECK: arith.addf
// CHECK: %[[MASKED:.+]] = arith.select %{{.*}}, %[[NEXT]], %{{.*}} : f32
// CHECK-NOT: arith.addf
// CHECK: memref.store %[[MASKED]], {{.*}}workgroup
// CHECK: scf.yield
!op = !transform.any_op
module attributes {autosched.device = #autosched.device<"gfx906">, transform.with_named_sequence} {
  func.func private @matmul(%a: tensor<8x30xf32>, %b: tensor<30x16xf32>, %c: tensor<8x16xf32>)
      -> tensor<8x16xf32> attributes {autosched.task = #autosched.task<weight = 1, flops = 7680>} {
    %0 = linalg.matmul {autosched.root} ins(%a, %b : tensor<8x30xf32>, tensor<30x16xf32>)
        outs(%c : tensor<8x16xf32>) -> tensor<8x16xf32>
    return %0 : tensor<8x16xf32>
  }

  transform.named_sequence @matmul_schedule(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %op tile [8, 8] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 8 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 : (!op) -> ()
    transform.autosched.bind_threads %step threads [8, 8] : (!op) -> ()
    transform.autosched.pipeline %loop stages 2 : (!op) -> ()
    transform.yield
  }
}
