// DEFINE: %{opt} = autosched-opt --autosched-set-device=device=gfx942 --autosched-prepare \
// DEFINE:   --autosched-partition --transform-interpreter --autosched-insert-conversions \
// DEFINE:   --autosched-insert-barriers
// RUN: %{opt} %s | FileCheck %s
// RUN: sed '/^  *transform/s/bind_matrix \(%%[a-z]*\) [^:]*/bind_threads \1 threads [16, 4] /' %s \
// RUN:   | %{opt} | FileCheck %s --check-prefix=THREADS
// DEFINE: %{split} = s/%%chain\(.*\)/%%whole\1\n%%chain, %%combine = transform.autosched.split_reduction %%whole
// RUN: sed '/^  %%chain/%{split} ways 3 granule 16 : (!op) -> (!op, !op)/' %s | %{opt} | FileCheck %s --check-prefix=WAYS
// RUN: sed '/^  %%chain/%{split} ways 65 : (!op) -> (!op, !op)/;s/\([<x]\)50x/\1130x/g' %s \
// RUN:   | not %{opt} 2>&1 | FileCheck %s --check-prefix=MANY
// RUN: sed '/^  %%0/s/matmul/matmul {first}/;s/attributes {autosched.root}/attributes {first}/' %s \
// RUN:   | not %{opt} 2>&1 | FileCheck %s --check-prefix=FIRST
// RUN: sed '/^  %%step/{p;s/%%step, %%loop/%%inner, %%nested/;s/%%tile by 16/%%step by 4/};s/online %%step/online %%inner/' %s \
// RUN:   | not %{opt} 2>&1 | FileCheck %s --check-prefix=NESTED
// RUN: sed '/^  %%scores/{p;s/%%scores/%%again/}' %s | not %{opt} 2>&1 | FileCheck %s --check-prefix=AGAIN
// RUN: sed '/^  transform.autosched.bound_loop/{h;d};/^  transform.yield/{x;G}' %s \
// RUN:   | not %{opt} 2>&1 | FileCheck %s --check-prefix=LATE

// The queries are loaded once, and only keys and values go through LDS.
// CHECK:       autosched.kernel grid [1, 2, 1] threads 64
// CHECK:         %[[QUERIES:.+]] = autosched.read {{.*}} to tensor<1x16x8xf32, #autosched.layout<registers
// CHECK-NEXT:    scf.for %{{.*}} = %c0 to %c4
// CHECK-NOT:       {{autosched.write|gpu.barrier}}
// CHECK:           linalg.generic {{.*}} ins(%[[QUERIES]], {{.*}} attrs = {autosched.instruction
// CHECK-NOT:       {{autosched.write|autosched.convert|gpu.barrier}}
// CHECK:           linalg.generic {{.*}} attrs = {autosched.instruction
// CHECK-COUNT-2:   autosched.write {{.*}} #autosched.layout<cyclic
// CHECK-NEXT:      gpu.barrier
// CHECK-NEXT:      scf.yield

// Four lanes share a row. They fold it by shuffles, and exchange its weights in LDS.
// THREADS:       autosched.reduce {{.*}} -> tensor<1x16xf32, {{.*}} threads [d1: 16 by 1, replicas: 4]>>
// THREADS:       autosched.write {{.*}} to memref<1x16x20xf32, #gpu.address_space<workgroup>>

// Four blocks make two ways of two.
// WAYS:        autosched.kernel grid [2, 1, 2, 1] threads 64
// WAYS-SAME:     -> tensor<2x1x20x16xf32>, tensor<2x1x20x1xf32>, tensor<2x1x20x1xf32>

// MANY: an online softmax has at most 64 parts, but this has 65
// FIRST: the op must reduce over two inputs, one of which is computed from a reduction
// NESTED: the op must be a step of one tile_reduction
// AGAIN: no input of the op is computed, element by element, from a product that has no kernel yet
// LATE: the loop must be bounded before it is unrolled, and before its operands are promoted to LDS

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
func.func @attention(%q: tensor<20x8xf32>, %k: tensor<8x50xf32>, %v: tensor<50x16xf32>)
    -> tensor<20x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<20x50xf32>
  %0 = linalg.matmul ins(%q, %k : tensor<20x8xf32>, tensor<8x50xf32>)
      outs(%zeros : tensor<20x50xf32>) -> tensor<20x50xf32>
  %1 = linalg.softmax dimension(1) ins(%0 : tensor<20x50xf32>)
      outs(%zeros : tensor<20x50xf32>) -> tensor<20x50xf32>
  %start = arith.constant dense<0.0> : tensor<20x16xf32>
  %2 = linalg.matmul ins(%1, %v : tensor<20x50xf32>, tensor<50x16xf32>)
      outs(%start : tensor<20x16xf32>) -> tensor<20x16xf32>
  return %2 : tensor<20x16xf32>
}

transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
  %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
  %chain = transform.autosched.view_as_chain %root : (!op) -> !op
  %tile = transform.autosched.tile_to_workgroups %chain tile [16, 16] : (!op) -> !op
  %step, %loop = transform.autosched.tile_reduction %tile by 16 : (!op) -> (!op, !op)
  %product, %weights = transform.autosched.make_online %step : (!op) -> (!op, !op)
  %scores = transform.autosched.fuse_producer %product : (!op) -> !op
  transform.autosched.bound_loop %loop : (!op) -> ()
  transform.autosched.promote_to_lds %scores operand 1 : (!op) -> ()
  transform.autosched.promote_to_lds %product operand 1 : (!op) -> ()
  transform.autosched.bind_matrix %scores instruction [16, 16, 4] waves [1, 1] : (!op) -> ()
  transform.autosched.bind_matrix %product instruction [16, 16, 4] waves [1, 1] : (!op) -> ()
  transform.autosched.pipeline %loop stages 2 buffers 2 : (!op) -> ()
  transform.yield
}
}
