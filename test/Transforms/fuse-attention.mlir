// DEFINE: %{opt} = autosched-opt --autosched-set-device=device=gfx942 --autosched-prepare \
// DEFINE:   --autosched-partition --transform-interpreter --autosched-insert-conversions \
// DEFINE:   --autosched-insert-barriers
// RUN: %{opt} %s | FileCheck %s
// RUN: sed '/^  *transform/s/bind_matrix \(%%[a-z]*\) [^:]*/bind_threads \1 threads [16, 4] /' %s \
// RUN:   | %{opt} | FileCheck %s --check-prefix=THREADS
// RUN: sed '/^  *queries/s/keys 16/keys 16 ways 3/' %s | %{opt} | FileCheck %s --check-prefix=WAYS
// RUN: sed '/^  *queries/s/keys 16/keys 16 ways 65/' %s | not %{opt} 2>&1 | FileCheck %s --check-prefix=MANY
// RUN: sed '/^  *queries/s/keys 16/keys 0/' %s | not %{opt} 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: sed '/^  %%2/s/%%1/%%0/' %s | sed '/^  %%0/s/matmul/matmul {first}/' \
// RUN:   | sed 's/attributes {autosched.root}/attributes {first}/' \
// RUN:   | not %{opt} 2>&1 | FileCheck %s --check-prefix=OTHER

// The queries are loaded once, and only keys and values go through LDS.
// CHECK:       autosched.kernel grid [1, 2, 1] threads 64
// CHECK:         %[[QUERIES:.+]] = autosched.read {{.*}} to tensor<16x8xf32, #autosched.layout<registers
// CHECK-NEXT:    scf.for %{{.*}} = %c0 to %c4
// CHECK-NOT:       {{autosched.write|gpu.barrier}}
// CHECK:           linalg.generic {{.*}} ins(%[[QUERIES]], {{.*}} attrs = {autosched.instruction
// CHECK-NOT:       {{autosched.write|autosched.convert|gpu.barrier}}
// CHECK:           linalg.generic {{.*}} attrs = {autosched.instruction
// CHECK-COUNT-2:   autosched.write {{.*}} #autosched.layout<cyclic
// CHECK-NEXT:      gpu.barrier
// CHECK-NEXT:      scf.yield

// Four lanes share a row. They fold it by shuffles, and exchange its weights in LDS.
// THREADS:       autosched.reduce {{.*}} -> tensor<16xf32, {{.*}} threads [d0: 16 by 1, replicas: 4]>>
// THREADS:       autosched.write {{.*}} to memref<16x20xf32, #gpu.address_space<workgroup>>

// Four blocks make two ways of two.
// WAYS:        autosched.kernel grid [1, 2, 1, 2] threads 64
// WAYS-SAME:     -> tensor<2x1x20x1xf32>, tensor<2x1x20x1xf32>, tensor<2x1x20x16xf32>
// WAYS:          scf.for %{{.*}} = %c0 to %c2

// MANY: the ways must be from 1 to 64, but are 65
// ZERO: the tile must be positive, but is 0
// OTHER: the op must be a product with the softmax of another product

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
  %scores, %product, %loop = transform.autosched.fuse_attention %root
      queries 16 values 16 keys 16 : (!op) -> (!op, !op, !op)
  transform.autosched.promote_to_lds %scores operand 1 : (!op) -> ()
  transform.autosched.promote_to_lds %product operand 1 : (!op) -> ()
  transform.autosched.bind_matrix %scores instruction [16, 16, 4] waves [1, 1] : (!op) -> ()
  transform.autosched.bind_matrix %product instruction [16, 16, 4] waves [1, 1] : (!op) -> ()
  transform.autosched.pipeline %loop stages 2 buffers 2 : (!op) -> ()
  transform.yield
}
}
