// DEFINE: %{opt} = autosched-opt --autosched-prepare --autosched-partition --transform-interpreter --autosched-insert-barriers
// RUN: %{opt} %s | FileCheck %s
// RUN: sed '/^  *transform/s/hoist_copies %%loop/keep_resident %%product workgroups 1/' %s \
// RUN:   | %{opt} | FileCheck %s --check-prefix=LATE
// RUN: sed '/^  *queries/s/lanes 4/lanes 3/' %s | not %{opt} 2>&1 | FileCheck %s --check-prefix=LANES
// RUN: sed '/^  *queries/s/keys 16/keys 0/' %s | not %{opt} 2>&1 | FileCheck %s --check-prefix=ZERO
// RUN: sed '/^  %%2/s/%%1/%%0/' %s | sed '/^  %%0/s/matmul/matmul {first}/' \
// RUN:   | sed 's/attributes {autosched.root}/attributes {first}/' \
// RUN:   | not %{opt} 2>&1 | FileCheck %s --check-prefix=OTHER

// The queries are copied once, and a block's loads come first.
// CHECK:       autosched.kernel grid [1, 2, 1] threads 64
// CHECK:         autosched.write {{.*}} tensor<16x8xf32, #autosched.cyclic
// CHECK:         scf.for %{{.*}} = %c0 to %c4
// CHECK-COUNT-2:   autosched.read {{.*}} #autosched.cyclic
// CHECK-COUNT-4:   gpu.barrier
// CHECK-NOT:       gpu.barrier
// CHECK:           scf.yield

// LATE:          scf.for
// LATE-COUNT-2:    autosched.read {{.*}} #autosched.cyclic
// LATE-COUNT-2:    autosched.write

// LANES: lanes must be a power of two that divides the 16 keys, but is 3
// ZERO: the tile must be positive, but is 0
// OTHER: the op must be a product with the softmax of another product

!op = !transform.any_op
module attributes {transform.with_named_sequence} {
func.func @attention(%q: tensor<20x8xf32>, %k: tensor<8x50xf32>, %v: tensor<50x8xf32>)
    -> tensor<20x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<20x50xf32>
  %0 = linalg.matmul ins(%q, %k : tensor<20x8xf32>, tensor<8x50xf32>)
      outs(%zeros : tensor<20x50xf32>) -> tensor<20x50xf32>
  %1 = linalg.softmax dimension(1) ins(%0 : tensor<20x50xf32>)
      outs(%zeros : tensor<20x50xf32>) -> tensor<20x50xf32>
  %start = arith.constant dense<0.0> : tensor<20x8xf32>
  %2 = linalg.matmul ins(%1, %v : tensor<20x50xf32>, tensor<50x8xf32>)
      outs(%start : tensor<20x8xf32>) -> tensor<20x8xf32>
  return %2 : tensor<20x8xf32>
}

transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
  %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
  %scores, %statistics, %product, %loop = transform.autosched.tile_attention %root
      queries 16 values 8 keys 16 lanes 4 : (!op) -> (!op, !op, !op, !op)
  transform.autosched.promote_to_lds %scores operand 0 : (!op) -> ()
  transform.autosched.promote_to_lds %scores operand 1 : (!op) -> ()
  transform.autosched.promote_to_lds %product operand 1 : (!op) -> ()
  transform.autosched.bind_threads %scores threads [16, 4] : (!op) -> ()
  transform.autosched.bind_threads %statistics threads [4, 16] cluster [4, 1] : (!op) -> ()
  transform.autosched.bind_threads %product threads [16, 4] : (!op) -> ()
  transform.autosched.hoist_copies %loop : (!op) -> ()
  transform.yield
}
}
