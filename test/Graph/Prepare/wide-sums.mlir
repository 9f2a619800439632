// RUN: autosched-opt %s --autosched-prepare | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: autosched-run %t --on=emulator --entry=ones --output=%t.npy
// RUN: %python -c "import numpy; assert numpy.load('%t.npy') == 4096"

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 reorder=false entry=ones" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --output=%t.npy
// RUN: %python -c "import numpy; assert numpy.load('%t.npy') == 2048"

// In f16, 2048 + 1 is 2048.
// CHECK-LABEL: func @ones
func.func @ones() -> tensor<f16> {
  %ones = arith.constant dense<1.0> : tensor<4096xf16>
  %zero = arith.constant dense<0.0> : tensor<f16>
  %0 = linalg.reduce {arith.addf} ins(%ones : tensor<4096xf16>) outs(%zero : tensor<f16>) dimensions = [0]
  return %0 : tensor<f16>
}

// CHECK-LABEL: func @product
// CHECK:         arith.mulf {{.*}} : f32
// CHECK-NEXT:    arith.addf {{.*}} : f32
// CHECK:         arith.truncf {{.*}} : f32 to bf16
func.func @product(%a: memref<4x3000xbf16>, %b: memref<3000x8xbf16>, %c: memref<4x8xbf16>) {
  linalg.matmul ins(%a, %b : memref<4x3000xbf16>, memref<3000x8xbf16>) outs(%c : memref<4x8xbf16>)
  return
}

func.func @softmax(%x: tensor<2x4096xbf16>) -> tensor<2x4096xbf16> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<2x4096xbf16>) outs(%x : tensor<2x4096xbf16>) -> tensor<2x4096xbf16>
  return %0 : tensor<2x4096xbf16>
}
