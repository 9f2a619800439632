// RUN: autosched-opt %s --split-input-file --autosched-plan --verify-diagnostics | FileCheck %s

gpu.module @kernels {
  gpu.func @copy(%in: memref<1073741824xf32>, %out: memref<1073741824xf32>, %n: i32) kernel
      attributes {known_block_size = array<i32: 64, 1, 1>} {
    gpu.return
  }
}

#same = affine_map<()[n] -> (n)>
!vector = tensor<?xf32>

func.func private @task(%x: !vector {autosched.shape = #same}, %n: index) -> (!vector {autosched.shape = #same})
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>, autosched.variants = [@twice, @task],
                autosched.conditions = [affine_map<()[n] -> (100 - n)>, affine_map<()[n] -> ()>]} {
  %0 = autosched.launch @kernels::@copy(%x, %n) {workgroups = #same, shapes = [#same]} : (!vector, index) -> !vector
  return %0 : !vector
}

func.func private @twice(%x: !vector {autosched.shape = #same}, %n: index) -> (!vector {autosched.shape = #same})
    attributes {autosched.task = #autosched.task<weight = 0, flops = 0>} {
  %0 = autosched.launch @kernels::@copy(%x, %n) {workgroups = #same, shapes = [#same]} : (!vector, index) -> !vector
  %1 = autosched.launch @kernels::@copy(%0, %n) {workgroups = #same, shapes = [#same]} : (!vector, index) -> !vector
  return %1 : !vector
}

// Both variants write the result, and only one has workgroups.
// CHECK-LABEL: func @f_run
// CHECK: gpu.launch_func {{.*}} args(%[[X:[^ ]*]] : {{.*}}, %[[TEMPORARY:[^ ]*]] : memref
// CHECK: gpu.launch_func {{.*}} args(%[[TEMPORARY]] : {{.*}}, %[[RESULT:[^ ]*]] : memref
// CHECK: %[[WORKGROUPS:[^ ]*]] = arith.muli
// CHECK-NEXT: gpu.launch_func @kernels::@copy blocks in (%[[WORKGROUPS]], {{.*}} args(%[[X]] : {{.*}}, %[[RESULT]] : memref
// CHECK-NEXT: return
func.func @f(%x: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : !vector
  %0 = call @task(%x, %n) : (!vector, index) -> !vector
  return %0 : !vector
}

// -----

// expected-error @below {{autosched.variants must name tasks of the type of the dynamic task that has it}}
func.func private @task(%x: tensor<4xf32>, %n: index) -> tensor<4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>, autosched.variants = [@f],
                autosched.conditions = [affine_map<()[n] -> ()>]} {
  return %x : tensor<4xf32>
}

func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
  %n = arith.constant 3 : index
  %0 = call @task(%x, %n) : (tensor<4xf32>, index) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
