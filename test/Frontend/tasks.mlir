// What is lowered as a whole becomes one task.
// RUN: autosched-opt %s --autosched-lower-nn --autosched-prepare --autosched-partition | FileCheck %s

// CHECK-LABEL: func @grouped_queries
// CHECK-NOT: call
// CHECK: call @attention_2x64x32x16_f16
// CHECK-NOT: call
func.func @grouped_queries(%q: tensor<2x4x16x16xf16>, %k: tensor<2x1x32x16xf16>,
                           %mask: tensor<1x1x16x32xi1>) -> tensor<2x4x16x16xf32> {
  %0 = nn.attention(%q, %k, %k, %mask) {scale = 0.25, causal}
      : (tensor<2x4x16x16xf16>, tensor<2x1x32x16xf16>, tensor<2x1x32x16xf16>, tensor<1x1x16x32xi1>)
      -> tensor<2x4x16x16xf32>
  return %0 : tensor<2x4x16x16xf32>
}

// The norm keeps its rows, and the product reads it transposed.
// CHECK-LABEL: func @norm_before_a_transposition
// CHECK-NOT: call
// CHECK: call @rows_sum_sum_map_4x8x64
// CHECK-NOT: call
// CHECK: call @matmul_32x64x64
// CHECK-NOT: call
func.func @norm_before_a_transposition(%x: tensor<4x8x64xf16>, %scale: tensor<64xf32>,
                                       %w: tensor<64x64xf16>) -> tensor<8x4x64xf32> {
  %0 = nn.normalize(%x) {dims = array<i64: 2>, epsilon = 1.0e-5, center}
      : (tensor<4x8x64xf16>) -> tensor<4x8x64xf32>
  %scaled = nn.map mul(%0, %scale) : (tensor<4x8x64xf32>, tensor<64xf32>) -> tensor<4x8x64xf32>
  %half = nn.map cast(%scaled) : (tensor<4x8x64xf32>) -> tensor<4x8x64xf16>
  %1 = nn.view(%half) {map = affine_map<(i, j, k) -> (j, i, k)>} : (tensor<4x8x64xf16>) -> tensor<8x4x64xf16>
  %2 = nn.contract(%1, %w) {maps = [affine_map<(i, j, n, k) -> (i, j, k)>,
                                    affine_map<(i, j, n, k) -> (k, n)>,
                                    affine_map<(i, j, n, k) -> (i, j, n)>]}
      : (tensor<8x4x64xf16>, tensor<64x64xf16>) -> tensor<8x4x64xf32>
  return %2 : tensor<8x4x64xf32>
}

// CHECK-LABEL: func @softmax
// CHECK-NOT: call
// CHECK: call @rows_max_sum_map_4x64
// CHECK-NOT: call
func.func @softmax(%x: tensor<4x64xbf16>) -> tensor<4x64xf32> {
  %0 = nn.softmax(%x) {dim = 1, log} : (tensor<4x64xbf16>) -> tensor<4x64xf32>
  return %0 : tensor<4x64xf32>
}

// CHECK-LABEL: func @windows
// CHECK: call @depthwise_conv2d_8x8x4_4_k3s1
// CHECK: call @conv2d_8x8x4_6_g2_k3s1
// CHECK: call @max_pool2d_6x6x6_k2s2
func.func @windows(%x: tensor<1x4x8x8xf32>, %d: tensor<4x1x3x3xf32>, %g: tensor<6x2x3x3xf32>) -> tensor<1x6x3x3xf32> {
  %0 = nn.conv(%x, %d) {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
                        low = array<i64: 1, 1>, high = array<i64: 1, 1>, groups = 4}
      : (tensor<1x4x8x8xf32>, tensor<4x1x3x3xf32>) -> tensor<1x4x8x8xf32>
  %1 = nn.conv(%0, %g) {strides = array<i64: 1, 1>, dilations = array<i64: 1, 1>,
                        low = array<i64: 0, 0>, high = array<i64: 0, 0>, groups = 2}
      : (tensor<1x4x8x8xf32>, tensor<6x2x3x3xf32>) -> tensor<1x6x6x6xf32>
  %2 = nn.pool max(%1) {window = array<i64: 2, 2>, strides = array<i64: 2, 2>, dilations = array<i64: 1, 1>}
      : (tensor<1x6x6x6xf32>) -> tensor<1x6x3x3xf32>
  return %2 : tensor<1x6x3x3xf32>
}

// The totals of the blocks, their scan, and the blocks.
// CHECK-LABEL: func @scan
// CHECK-COUNT-3: call
// CHECK-NOT: call
func.func @scan(%x: tensor<100000xf32>) -> tensor<100000xf32> {
  %0 = nn.scan add(%x) {dim = 0} : (tensor<100000xf32>) -> tensor<100000xf32>
  return %0 : tensor<100000xf32>
}

// One index has no repeats, and the kernel that stores checks it.
// CHECK-LABEL: func @one_row
// CHECK-NOT: call
// CHECK: call @{{.*}}_scatter(
// CHECK-NOT: call
func.func @one_row(%cache: tensor<8x64x16xf16>, %at: tensor<1x1x1xi64>,
                   %row: tensor<8x1x16xf16>) -> tensor<8x64x16xf16> {
  %one = arith.constant 1 : index
  %0 = nn.scatter (%cache, %at, %row) with [%one] {dim = 1, checked}
      : (tensor<8x64x16xf16>, tensor<1x1x1xi64>, tensor<8x1x16xf16>) -> tensor<8x64x16xf16>
  return %0 : tensor<8x64x16xf16>
}

// The indices are checked, and the product takes all the matrices.
// CHECK-LABEL: func @chosen_matrices
// CHECK-NOT: call
// CHECK: call @map_2x1x1
// CHECK-NOT: call
// CHECK: call @{{.*}}tensor<8x32x64xf32>
// CHECK-NOT: call
// CHECK: return
func.func @chosen_matrices(%all: tensor<8x32x64xf32>, %chosen: tensor<2x1x1xi64>,
                           %x: tensor<64xf32>) -> tensor<2x32xf32> {
  %rows = nn.index() {map = affine_map<(d0, d1) -> (d0)>} : () -> tensor<32x1xi64>
  %columns = nn.index() {map = affine_map<(d0) -> (d0)>} : () -> tensor<64xi64>
  %0 = nn.gather(%all, %chosen, %rows, %columns)
      : (tensor<8x32x64xf32>, tensor<2x1x1xi64>, tensor<32x1xi64>, tensor<64xi64>)
      -> tensor<2x32x64xf32>
  %1 = nn.contract(%0, %x) {maps = [affine_map<(e, n, k) -> (e, n, k)>,
                                    affine_map<(e, n, k) -> (k)>,
                                    affine_map<(e, n, k) -> (e, n)>]}
      : (tensor<2x32x64xf32>, tensor<64xf32>) -> tensor<2x32xf32>
  return %1 : tensor<2x32xf32>
}
