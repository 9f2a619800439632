// RUN: autosched-opt %s --autosched-apply | FileCheck %s

// 128 threads copy slabs of 64 and of 128 vectors. Half of them are left over for
// the first, and must not copy it again.

// CHECK: %[[HAS_VECTOR:.*]] = arith.cmpi sle, %{{.*}}, %c63_i32
// CHECK: scf.if %[[HAS_VECTOR]] {
// CHECK-NEXT: nvgpu.device_async_copy %arg1
// CHECK-NEXT: {{^ *}}}
// CHECK-NOT: scf.if
// CHECK: nvgpu.device_async_copy %arg2
// CHECK: scf.for

// Each copy is a group, and the two of the next tile stay in flight.
// CHECK: nvvm.cp.async.wait.group 2
// CHECK: scf.yield
// CHECK: nvvm.cp.async.wait.group 0

!op = !transform.any_op
module attributes {autosched.device = #autosched.device<"sm_90">, transform.with_named_sequence} {
  func.func @product(%a: tensor<16x256xf16>, %b: tensor<256x32xf16>, %c: tensor<16x32xf32>)
      -> tensor<16x32xf32> attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    %0 = linalg.matmul ins(%a, %b : tensor<16x256xf16>, tensor<256x32xf16>)
        outs(%c : tensor<16x32xf32>) -> tensor<16x32xf32>
    return %0 : tensor<16x32xf32>
  }

  transform.named_sequence @product_schedule(%task: !op {transform.readonly}) {
    %root = transform.structured.match ops{["linalg.matmul"]} in %task : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %root tile [16, 32] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 32 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 vector 8 : (!op) -> ()
    transform.autosched.promote_to_lds %step operand 1 vector 8 : (!op) -> ()
    transform.autosched.bind_matrix %step instruction [16, 8, 16] waves [1, 4] : (!op) -> ()
    transform.autosched.pipeline_async %loop stages 3 : (!op) -> ()
    transform.yield
  }
}
