// RUN: cat %S/Inputs/kernels.mlir %s | autosched-opt --autosched-plan \
// RUN:   | FileCheck %s --implicit-check-not="the table is empty"

// CHECK-LABEL: gpu.func @gather(
// CHECK-SAME: %[[TABLE:[a-z0-9_]+]]: memref<4xf32>, {{.*}}, %[[STATUS:[a-z0-9_]+]]: memref<1xi32>) kernel
// CHECK-NOT: cf.assert
// CHECK: scf.if
// CHECK: memref.store %c1_i32, %[[STATUS]]
// CHECK: %[[INDEX:.*]] = arith.index_cast
// CHECK: %[[INSIDE:.*]] = arith.cmpi ule, %[[INDEX]], %c3
// CHECK: %[[SAFE:.*]] = arith.select %[[INSIDE]], %[[INDEX]], %c0
// CHECK: memref.load %[[TABLE]][%[[SAFE]]]

// CHECK-LABEL: func.func @main(
// CHECK-SAME: memref<4xf32>, %{{[a-z0-9_]+}}: memref<100xi32> {autosched.indices})
// CHECK: gpu.memset
// CHECK: call @main_run
// CHECK: %[[HOLDS:.*]] = arith.cmpi ne, %{{.*}}, %c1_i32
// CHECK: cf.assert %[[HOLDS]], "index outside the table"
func.func @main(%table: tensor<4xf32>, %indices: tensor<100xi32>) -> tensor<100xf32> {
  %y = autosched.launch @gather_module::@gather(%table, %indices)
      : (tensor<4xf32>, tensor<100xi32>) -> tensor<100xf32>
  return %y : tensor<100xf32>
}
