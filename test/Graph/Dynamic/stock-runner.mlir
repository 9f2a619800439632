// A dynamic function needs nothing of ours but the runtime library.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" \
// RUN:   | mlir-opt --convert-scf-to-cf --gpu-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void \
// RUN:       --shared-libs=%{lib}/libAutoschedRuntime.so,%{lib}/libAutoschedEmulator.so \
// RUN:       --shared-libs=%{llvm-lib}/libmlir_runner_utils.so,%{llvm-lib}/libmlir_c_runner_utils.so \
// RUN:   | FileCheck %s

!matrix = tensor<?x?xf32>

func.func private @printMemrefF32(tensor<*xf32>)

func.func @square_and_add(%x: !matrix) -> !matrix attributes {no_inline} {
  %0 = linalg.matmul ins(%x, %x : !matrix, !matrix) outs(%x : !matrix) -> !matrix
  return %0 : !matrix
}

func.func private @show(%x: !matrix) {
  %0 = call @square_and_add(%x) : (!matrix) -> !matrix
  %any = tensor.cast %0 : !matrix to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}

// CHECK: sizes = [2, 2]
// CHECK-NEXT: [8, 12]
// CHECK-NEXT: [18, 26]
// CHECK: sizes = [3, 3]
// CHECK-COUNT-3: [14, 14, 14]
func.func @main() {
  %small = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %large = arith.constant dense<2.0> : tensor<3x3xf32>
  %0 = tensor.cast %small : tensor<2x2xf32> to !matrix
  %1 = tensor.cast %large : tensor<3x3xf32> to !matrix
  call @show(%0) : (!matrix) -> ()
  call @show(%1) : (!matrix) -> ()
  return
}
