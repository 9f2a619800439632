// Sizes that are not named are chosen so that the ops can run at them.

// RUN: autosched-opt %s --autosched-prepare | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 sizes=4" -o %t
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: not autosched-opt %s --autosched-prepare="entry=strided sizes=9,9" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NAMED
// NAMED: error: @strided cannot be tuned for these sizes: {{.*}} windows and slices stay inside

!t = tensor<?x?x?x?xf32>
// CHECK: func @window({{.*}} array<i64: 32, 32, 34, 34, 32, 32, 3, 3, 32, 32, 32, 32>
func.func @window(%image: !t, %taps: !t, %start: !t) -> !t {
  %0 = linalg.conv_2d_nchw_fchw ins(%image, %taps : !t, !t) outs(%start : !t) -> !t
  return %0 : !t
}

// CHECK: func @strided({{.*}} array<i64: 515, 256>
func.func @strided(%x: tensor<1x?x2xf32>, %taps: tensor<5x2x3xf32>, %start: tensor<1x?x3xf32>) -> tensor<1x?x3xf32> {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>}
      ins(%x, %taps : tensor<1x?x2xf32>, tensor<5x2x3xf32>) outs(%start : tensor<1x?x3xf32>) -> tensor<1x?x3xf32>
  return %0 : tensor<1x?x3xf32>
}

// CHECK: func @fixed_image({{.*}} array<i64: 3, 18>
func.func @fixed_image(%x: tensor<20xf32>, %taps: tensor<?xf32>, %start: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.conv_1d ins(%x, %taps : tensor<20xf32>, tensor<?xf32>) outs(%start : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// Named sizes may leave a tensor empty. Its task is then tuned for others.
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 entry=tail sizes=300" -o %t
// RUN: FileCheck %s --check-prefix=EMPTY <%t
// EMPTY: func @tail({{.*}} array<i64: 300>
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: autosched-run %t --on=emulator --check=%s --sizes=333
// CHECK: func @tail({{.*}} array<i64: 301>
func.func @tail(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c300 = arith.constant 300 : index
  %size = tensor.dim %x, %c0 : tensor<?xf32>
  %rest = arith.subi %size, %c300 : index
  %0 = tensor.extract_slice %x[300] [%rest] [1] : tensor<?xf32> to tensor<?xf32>
  return %0 : tensor<?xf32>
}
