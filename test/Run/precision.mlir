// Every precision's bound catches 8 terms that are dropped from a sum of 4096.

// RUN: sed '/^  .0/s/16, 4096\]/16, 4088]/; /^  .1/s/\[4096/[4088/; /^!/s/4096/4088/' %s >%t.short.mlir
// DEFINE: %{option} =
// DEFINE: %{check} = autosched-opt %s --autosched="device=gfx942 trials=0 %{option}" -o %t \
// DEFINE:   && autosched-run %t --on=emulator --check=%s \
// DEFINE:   && not autosched-run %t --on=emulator --check=%t.short.mlir | FileCheck %s
// REDEFINE: %{option} = precision=f16
// RUN: %{check}
// REDEFINE: %{option} = precision=bf16
// RUN: %{check}
// REDEFINE: %{option} = tf32=true
// RUN: %{check}

// CHECK: product: check {{.*}} ({{b?f16|tf32}} against the original); result 0: {{.*}} values differ

// The switch is part of a record's key only when it is on.
// RUN: rm -f %t.db
// RUN: autosched-opt %s --autosched="device=gfx942 trials=1 measure=model db=%t.db" -o %t
// RUN: autosched-opt %s --autosched="device=gfx942 trials=1 measure=model db=%t.db tf32=true" -o %t
// RUN: autosched-db export %t.db | FileCheck %s --check-prefix=KEY

// KEY: "fma=true reorder=true flush-denormals=true"
// KEY: "fma=true reorder=true flush-denormals=true tf32=true"

!left = tensor<16x4096xf32>
!right = tensor<4096x16xf32>

func.func @product(%a: tensor<16x4096xf32>, %b: tensor<4096x16xf32>) -> tensor<16x16xf32> {
  %0 = tensor.extract_slice %a[0, 0] [16, 4096] [1, 1] : tensor<16x4096xf32> to !left
  %1 = tensor.extract_slice %b[0, 0] [4096, 16] [1, 1] : tensor<4096x16xf32> to !right
  %zeros = arith.constant dense<0.0> : tensor<16x16xf32>
  %2 = linalg.matmul ins(%0, %1 : !left, !right) outs(%zeros : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %2 : tensor<16x16xf32>
}
