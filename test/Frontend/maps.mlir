// RUN: autosched-opt %s --autosched-lower-nn --split-input-file | FileCheck %s

// CHECK-LABEL: func @unsigned(%{{.*}}: tensor<8xi8>) -> (tensor<8xi8>, tensor<8xf32>)
// CHECK: arith.maxui
// CHECK: arith.uitofp
func.func @unsigned(%x: tensor<8xui8>) -> (tensor<8xui8>, tensor<8xf32>) {
  %c = nn.constant dense<200> : tensor<ui8>
  %0 = nn.map max(%x, %c) : (tensor<8xui8>, tensor<ui8>) -> tensor<8xui8>
  %1 = nn.map cast(%x) : (tensor<8xui8>) -> tensor<8xf32>
  return %0, %1 : tensor<8xui8>, tensor<8xf32>
}

// -----

// Only a divisor that may be zero is checked.
// CHECK-LABEL: func @division
// CHECK-NOT: cf.assert
// CHECK: arith.divsi
// CHECK: cf.assert %{{.*}}, "an integer is divided by zero"
// CHECK: arith.remsi
func.func @division(%x: tensor<8xi32>) -> tensor<8xi32> {
  %c = nn.constant dense<7> : tensor<i32>
  %0 = nn.map div(%x, %c) : (tensor<8xi32>, tensor<i32>) -> tensor<8xi32>
  %1 = nn.map rem(%x, %0) : (tensor<8xi32>, tensor<8xi32>) -> tensor<8xi32>
  return %1 : tensor<8xi32>
}

// -----

// A mask of positions and a cast that widens are computed where they are read.
// CHECK-LABEL: func @triangle
// CHECK: linalg.generic {{.*}} ins(%arg0 : tensor<4x4xf16>)
// CHECK: linalg.index 1
// CHECK: linalg.index 0
// CHECK: arith.cmpi sle
// CHECK: arith.extf
// CHECK-NOT: linalg.generic
func.func @triangle(%x: tensor<4x4xf16>) -> tensor<4x4xf32> {
  %columns = nn.index() {map = affine_map<(i) -> (i)>} : () -> tensor<4xi64>
  %rows = nn.view(%columns) {map = affine_map<(i, j) -> (i)>} : (tensor<4xi64>) -> tensor<4x1xi64>
  %mask = nn.map le(%columns, %rows) : (tensor<4xi64>, tensor<4x1xi64>) -> tensor<4x4xi1>
  %wide = nn.map cast(%x) : (tensor<4x4xf16>) -> tensor<4x4xf32>
  %zero = nn.constant dense<0.0> : tensor<f32>
  %0 = nn.map select(%mask, %wide, %zero)
      : (tensor<4x4xi1>, tensor<4x4xf32>, tensor<f32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

// A reshape leaves alone the dimensions that it keeps.
// CHECK-LABEL: func @heads
// CHECK: %[[N:.*]] = tensor.dim %arg0
// CHECK-NEXT: tensor.expand_shape %arg0 {{\[\[}}0], [1, 2]] output_shape [%[[N]], 4, 16]
func.func @heads(%x: tensor<?x64xf32>) -> tensor<?x4x16xf32> {
  %n = nn.size %x dim 0 {max = 512, multiple = 8} : tensor<?x64xf32>
  %0 = nn.reshape(%x) sizes [%n] : (tensor<?x64xf32>) -> tensor<?x4x16xf32>
  return %0 : tensor<?x4x16xf32>
}

// -----

// CHECK-LABEL: func @look_up
// CHECK: %[[INSIDE:.*]] = arith.cmpi ult, %{{.*}} : i64
// CHECK-NEXT: cf.assert %[[INSIDE]], "an index is out of range for a dimension of size 10"
// CHECK-NOT: cf.assert
// CHECK: tensor.extract %arg0
func.func @look_up(%table: tensor<10x4xf32>, %rows: tensor<3x1xi64>) -> tensor<3x4xf32> {
  %columns = nn.index() {map = affine_map<(i) -> (i)>} : () -> tensor<4xi64>
  %0 = nn.gather(%table, %rows, %columns)
      : (tensor<10x4xf32>, tensor<3x1xi64>, tensor<4xi64>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// -----

// Gathers that cannot fail share the body of what combines them.
// CHECK-LABEL: func @blend
// CHECK: linalg.generic
// CHECK-NOT: {{linalg.generic|cf.assert}}
// CHECK-COUNT-2: tensor.extract
// CHECK-NOT: linalg.generic
func.func @blend(%x: tensor<10xf32>, %i: tensor<3xi64>, %j: tensor<3xi64>) -> tensor<3xf32> {
  %0 = nn.gather(%x, %i) {clamp} : (tensor<10xf32>, tensor<3xi64>) -> tensor<3xf32>
  %1 = nn.gather(%x, %j) {clamp} : (tensor<10xf32>, tensor<3xi64>) -> tensor<3xf32>
  %2 = nn.map add(%0, %1) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return %2 : tensor<3xf32>
}
