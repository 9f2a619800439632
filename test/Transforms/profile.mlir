// The counts of a product whose loop can be followed by hand: 64 threads take a
// tile of 32 x 32 through 8 steps of 32, by 4 instructions of 32x32x8 in each.
// DEFINE: %{print} = autosched-opt --autosched-apply --autosched-print-profiles -o /dev/null
// RUN: %{print} %s | FileCheck %s --check-prefixes=CHECK,SWIZZLED

// Without the swizzles, lanes that read rows of 64 bytes meet in their banks.
// RUN: grep -v swizzle_lds %s | %{print} | FileCheck %s --check-prefixes=CHECK,PLAIN

// On gfx90a, arithmetic guards the denormals. Its rare branch adds no instruction.
// RUN: sed s/gfx942/gfx90a/ %s | %{print} | FileCheck %s --check-prefix=GUARDED

// CHECK: "lds_bytes": 8192,
// CHECK: "per_step": {
// CHECK: "arithmetic": 0,
// CHECK: "barriers": 1,
// SWIZZLED: "lds_conflict_bytes": 0,
// PLAIN: "lds_conflict_bytes": {{[1-9]}}
// CHECK: "lds_reads": 4,
// CHECK: "matrix_instructions": 4,
// CHECK: "prefetch_steps": 1,

// GUARDED: "per_step": {
// GUARDED: "arithmetic": {{[1-9][0-9]}}
// GUARDED: "matrix_instructions": 4,

!op = !transform.any_op
module attributes {autosched.device = #autosched.device<"gfx942">, transform.with_named_sequence} {
  func.func private @product(%a: tensor<64x256xf16>, %b: tensor<64x256xf16>) -> tensor<64x64xf32>
      attributes {autosched.task = #autosched.task<weight = 1, flops = 1>} {
    %zeros = arith.constant dense<0.0> : tensor<64x64xf32>
    %c = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                                        affine_map<(m, n, k) -> (m, n)>] {autosched.root}
        ins(%a, %b : tensor<64x256xf16>, tensor<64x256xf16>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
    return %c : tensor<64x64xf32>
  }

  transform.named_sequence @product_schedule(%task: !op {transform.readonly}) {
    %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %gemm = transform.autosched.view_as_contraction %root : (!op) -> !op
    %tile = transform.autosched.tile_to_workgroups %gemm tile [32, 32] : (!op) -> !op
    %step, %loop = transform.autosched.tile_reduction %tile by 32 : (!op) -> (!op, !op)
    transform.autosched.promote_to_lds %step operand 0 vector 8 : (!op) -> ()
    transform.autosched.swizzle_lds %step operand 0 rows 8 : (!op) -> ()
    transform.autosched.promote_to_lds %step operand 1 transpose vector 8 along 0 : (!op) -> ()
    transform.autosched.swizzle_lds %step operand 1 rows 8 : (!op) -> ()
    transform.autosched.bind_matrix %step instruction [32, 32, 8] waves [1, 1] : (!op) -> ()
    transform.autosched.pipeline %loop stages 2 : (!op) -> ()
    transform.yield
  }
}
