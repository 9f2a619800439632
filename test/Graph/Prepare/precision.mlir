// RUN: autosched-opt %s --autosched-prepare=precision=f16 | FileCheck %s
// RUN: not autosched-opt %s --autosched-prepare=precision=f8 2>&1 | FileCheck %s --check-prefix=BAD

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 precision=f16" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --json=%t.json | FileCheck %s --check-prefix=F16
// RUN: FileCheck %s --check-prefix=JSON <%t.json
// The error is real, and more than f32's own bound allows.
// RUN: not autosched-run %t --on=emulator --check=%s --entry=layers --tolerance=2e-4
// RUN: autosched-opt %s --autosched="device=gfx1100 trials=0 precision=bf16" -o %t
// RUN: autosched-run %t --on=emulator --check=%s | FileCheck %s --check-prefix=BF16

// BAD: precision must be f32, f16 or bf16, not 'f8'
// F16: layers: check passed (f16 against the original); result 0: all 128 values agree (largest error 0.00{{.*}}, tolerance 0.01)
// BF16: layers: check passed (bf16 against the original); {{.*}} tolerance 0.08)
// JSON: "precision": "f16",
// JSON: "largest_error": 0.00

// CHECK: module attributes {autosched.precision = f16,

// Weights are rounded and stored n x k. The bias and the result stay f32.
// CHECK-LABEL: func @layers(%arg0: tensor<8x64xf32>,
// CHECK:         ins({{.*}} : tensor<8x64xf16>, tensor<32x64xf16>) outs({{.*}} : tensor<8x32xf32>)
// CHECK-NEXT:    ^bb0(%[[A:.*]]: f16, %[[B:.*]]: f16, %{{.*}}: f32)
// CHECK-NEXT:      arith.extf %[[A]]
// CHECK-NEXT:      arith.extf %[[B]]
// CHECK-NEXT:      arith.mulf {{.*}} : f32
// CHECK-NEXT:      arith.addf {{.*}} : f32
// CHECK:         ins({{.*}} : tensor<8x32xf32>, tensor<32xf32>) outs({{.*}} : tensor<8x32xf16>)
// CHECK:           math.tanh {{.*}} : f32
// CHECK-NEXT:      arith.truncf
// CHECK:         %[[Y:.*]] = linalg.generic {{.*}} : tensor<8x32xf16>, tensor<16x32xf16>) outs({{.*}} : tensor<8x16xf32>)
// CHECK:         return %[[Y]]
func.func @layers(%x: tensor<8x64xf32>, %w: tensor<64x32xf32> {autosched.parameter},
                  %bias: tensor<32xf32> {autosched.parameter},
                  %v: tensor<32x16xf32> {autosched.parameter}) -> tensor<8x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8x32xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<8x64xf32>, tensor<64x32xf32>) outs(%zeros : tensor<8x32xf32>) -> tensor<8x32xf32>
  %1 = linalg.broadcast ins(%bias : tensor<32xf32>) outs(%zeros : tensor<8x32xf32>) dimensions = [0]
  %2 = arith.addf %0, %1 : tensor<8x32xf32>
  %3 = math.tanh %2 : tensor<8x32xf32>
  %start = arith.constant dense<0.0> : tensor<8x16xf32>
  %4 = linalg.matmul ins(%3, %v : tensor<8x32xf32>, tensor<32x16xf32>) outs(%start : tensor<8x16xf32>) -> tensor<8x16xf32>
  return %4 : tensor<8x16xf32>
}

// The image's copy is NHWC with four channels, and filters are f, kh, kw, c.
// CHECK-LABEL: func @stem(
// CHECK:         ins({{.*}} : tensor<1x12x12x4xf16>, tensor<8x3x3x4xf16>)
// CHECK:         tensor.pad
// CHECK:           tensor<1x10x10x8xf16> to tensor<1x12x12x8xf16>
// CHECK:         ins({{.*}} : tensor<1x12x12x8xf16>, tensor<2x3x3x8xf16>)
func.func @stem(%x: tensor<1x3x12x12xf32>, %w: tensor<8x3x3x3xf32> {autosched.parameter},
                %v: tensor<2x8x3x3xf32> {autosched.parameter}) -> tensor<1x2x10x10xf32> {
  %zero = arith.constant 0.0 : f32
  %zeros = arith.constant dense<0.0> : tensor<1x8x10x10xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x3x12x12xf32>, tensor<8x3x3x3xf32>) outs(%zeros : tensor<1x8x10x10xf32>) -> tensor<1x8x10x10xf32>
  %1 = tensor.pad %0 low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%n: index, %c: index, %i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<1x8x10x10xf32> to tensor<1x8x12x12xf32>
  %start = arith.constant dense<0.0> : tensor<1x2x10x10xf32>
  %2 = linalg.conv_2d_nchw_fchw ins(%1, %v : tensor<1x8x12x12xf32>, tensor<2x8x3x3xf32>) outs(%start : tensor<1x2x10x10xf32>) -> tensor<1x2x10x10xf32>
  return %2 : tensor<1x2x10x10xf32>
}

// A sum of a column is beyond the range of f16, and stays f32.
// CHECK-LABEL: func @statistics(
// CHECK-NOT:     f16
// CHECK:         return
func.func @statistics(%x: tensor<300x4xf32>) -> tensor<300x4xf32> {
  %start = arith.constant dense<1.0e6> : tensor<4xf32>
  %0 = linalg.reduce {arith.addf} ins(%x : tensor<300x4xf32>) outs(%start : tensor<4xf32>) dimensions = [0]
  %1 = linalg.broadcast ins(%0 : tensor<4xf32>) outs(%x : tensor<300x4xf32>) dimensions = [0]
  %2 = arith.divf %x, %1 : tensor<300x4xf32>
  return %2 : tensor<300x4xf32>
}

// Factors that the source extends itself are read as they are stored.
// CHECK-LABEL: func @extended(
// CHECK:         ins(%arg0, %arg1 : tensor<8x16xbf16>, tensor<16x4xbf16>)
func.func @extended(%a: tensor<8x16xbf16>, %b: tensor<16x4xbf16>) -> tensor<8x4xf32> {
  %0 = arith.extf %a : tensor<8x16xbf16> to tensor<8x16xf32>
  %1 = arith.extf %b : tensor<16x4xbf16> to tensor<16x4xf32>
  %zeros = arith.constant dense<0.0> : tensor<8x4xf32>
  %2 = linalg.matmul ins(%0, %1 : tensor<8x16xf32>, tensor<16x4xf32>) outs(%zeros : tensor<8x4xf32>) -> tensor<8x4xf32>
  return %2 : tensor<8x4xf32>
}

// A product that is f16 at the source gets the same form.
// CHECK-LABEL: func @half(
// CHECK:         ins({{.*}} : tensor<8x16xf16>, tensor<4x16xf16>) outs({{.*}} : tensor<8x4xf32>)
// CHECK-NEXT:    ^bb0
// CHECK-COUNT-2:   arith.extf
// CHECK-NEXT:      arith.mulf {{.*}} : f32
func.func @half(%a: tensor<8x16xf16>, %b: tensor<16x4xf16> {autosched.parameter}) -> tensor<8x4xf16> {
  %zeros = arith.constant dense<0.0> : tensor<8x4xf16>
  %0 = linalg.matmul ins(%a, %b : tensor<8x16xf16>, tensor<16x4xf16>) outs(%zeros : tensor<8x4xf16>) -> tensor<8x4xf16>
  return %0 : tensor<8x4xf16>
}

// CHECK-LABEL: func @dynamic(
// CHECK:         ins({{.*}} : tensor<?x16xf16>, tensor<4x16xf16>)
func.func @dynamic(%a: tensor<?x16xf32>, %b: tensor<16x4xf32> {autosched.parameter}, %c: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x16xf32>, tensor<16x4xf32>) outs(%c : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// PyTorch's norms widen their input to f64, which must follow our own widening.
// CHECK-LABEL: func @widened
// CHECK:         ^bb0(%{{.*}}: f64)
// CHECK-NEXT:      %[[NARROW:.*]] = arith.truncf
// CHECK-NEXT:      %[[SINGLE:.*]] = arith.extf %[[NARROW]] : f16 to f32
// CHECK-NEXT:      arith.extf %[[SINGLE]] : f32 to f64
func.func @widened(%x: tensor<8x64xf32>, %w: tensor<64x32xf32> {autosched.parameter})
    -> (tensor<8x32xf64>, tensor<8x32xf32>) {
  %zero = arith.constant dense<0.0> : tensor<8x32xf32>
  %y = linalg.matmul ins(%x, %w : tensor<8x64xf32>, tensor<64x32xf32>)
                     outs(%zero : tensor<8x32xf32>) -> tensor<8x32xf32>
  %wide = arith.extf %y : tensor<8x32xf32> to tensor<8x32xf64>
  %tanh = math.tanh %y : tensor<8x32xf32>
  return %wide, %tanh : tensor<8x32xf64>, tensor<8x32xf32>
}
