// What the analytical model chooses for an H100, where times have shown that it matters.

// RUN: autosched-opt %s --autosched="device=h100 trials=0 entry=masked report=%t.json" -o /dev/null
// RUN: FileCheck %s --check-prefix=MASKED < %t.json
// A thread that took 16 booleans would store its floats in four pieces.
// MASKED: "vector": 4
func.func @masked(%x: tensor<8192x8192xf32>, %keeps: tensor<8192x8192xi1>) -> tensor<8192x8192xf32> {
  %factors = arith.uitofp %keeps : tensor<8192x8192xi1> to tensor<8192x8192xf32>
  %0 = arith.mulf %x, %factors : tensor<8192x8192xf32>
  return %0 : tensor<8192x8192xf32>
}

// RUN: autosched-opt %s --autosched="device=h100 trials=0 entry=residual report=%t.json" | FileCheck %s --check-prefix=PTX
// RUN: FileCheck %s --check-prefix=RESIDUAL < %t.json
// RESIDUAL:      "name": "matmul
// RESIDUAL:      "labels": [
// RESIDUAL-NEXT:   "expand"
// RESIDUAL-NEXT: ]
// RESIDUAL:      "persist": 0
// The assembler would take ten times as long to unroll the loop.
// PTX: .pragma \22nounroll\22{{.*}}wgmma.mma_async
func.func @residual(%x: tensor<12544x256xf16>, %w: tensor<256x1024xf16> {autosched.parameter}, %skip: tensor<12544x1024xf16>) -> tensor<12544x1024xf16> {
  %zeros = arith.constant dense<0.0> : tensor<12544x1024xf16>
  %0 = linalg.matmul ins(%x, %w : tensor<12544x256xf16>, tensor<256x1024xf16>) outs(%zeros : tensor<12544x1024xf16>) -> tensor<12544x1024xf16> loc("expand")
  %1 = arith.addf %0, %skip : tensor<12544x1024xf16> loc("skip")
  return %1 : tensor<12544x1024xf16>
}
