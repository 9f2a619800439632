// RUN: cat %S/Inputs/kernels.mlir %s | autosched-opt --autosched-plan | FileCheck %s

!t = tensor<100xf32>

// CHECK-NOT: func.func private @task
func.func private @task(%a: !t, %b: !t) -> !t
    attributes {autosched.task = #autosched.task<weight = 4, flops = 100>} {
  %c = autosched.launch @add_module::@add(%a, %b) : (!t, !t) -> !t
  return %c : !t
}

// Three temporaries of 400 bytes take two slots of 512.
// CHECK-LABEL: func.func @space_is_reused_run(
// CHECK-SAME: %[[X:[a-z0-9_]+]]: memref<100xf32>, %[[Y:[a-z0-9_]+]]: memref<100xf32>,
// CHECK-SAME: memref<0xi8>, %{{[a-z0-9_]+}}: memref<0xi8>, %[[WORK:[a-z0-9_]+]]: memref<1024xi8>,
// CHECK: %[[A:.*]] = memref.view %[[WORK]][%c0]
// CHECK: gpu.launch_func @add_module::@add blocks in (%c1, %c1, %c1) threads in (%c100, %c1, %c1)
// CHECK-SAME: args(%[[X]] : memref<100xf32>, %[[X]] : memref<100xf32>, %[[A]] :
// CHECK: %[[B:.*]] = memref.view %[[WORK]][%c512]
// CHECK: args(%[[A]] : memref<100xf32>, %[[A]] : memref<100xf32>, %[[B]] :
// CHECK: %[[C:.*]] = memref.view %[[WORK]][%c0]
// CHECK: args(%[[B]] : memref<100xf32>, %[[X]] : memref<100xf32>, %[[C]] :
// CHECK-NEXT: args(%[[C]] : memref<100xf32>, %[[C]] : memref<100xf32>, %[[Y]] :
// CHECK-NEXT: return
func.func @space_is_reused(%x: !t) -> !t {
  %a = call @task(%x, %x) : (!t, !t) -> !t
  %b = call @task(%a, %a) : (!t, !t) -> !t
  %c = call @task(%b, %x) : (!t, !t) -> !t
  %d = call @task(%c, %c) : (!t, !t) -> !t
  return %d : !t
}

// A reshape keeps its source alive, and costs nothing.
// CHECK-LABEL: func.func @reshapes_run(
// CHECK-SAME: memref<1536xi8>
// CHECK-NOT: gpu.memcpy
// CHECK-COUNT-4: gpu.launch_func
// CHECK-NEXT: return
func.func @reshapes(%square: tensor<10x10xf32>) -> tensor<4x25xf32> {
  %x = tensor.collapse_shape %square [[0, 1]] : tensor<10x10xf32> into !t
  %a = call @task(%x, %x) : (!t, !t) -> !t
  %row = tensor.expand_shape %a [[0, 1]] output_shape [1, 100] : !t into tensor<1x100xf32>
  %b = call @task(%a, %a) : (!t, !t) -> !t
  %c = call @task(%b, %b) : (!t, !t) -> !t
  %again = tensor.extract_slice %row[0, 0] [1, 100] [1, 1] : tensor<1x100xf32> to !t
  %d = call @task(%c, %again) : (!t, !t) -> !t
  %y = tensor.expand_shape %d [[0, 1]] output_shape [4, 25] : !t into tensor<4x25xf32>
  return %y : tensor<4x25xf32>
}

// Only what a call reads persists.
// CHECK-LABEL: func.func @hoisted_once(
// CHECK-SAME: %[[W:[a-z0-9_]+]]: memref<100xf32>, %[[CONSTANTS:[a-z0-9_]+]]: memref<512xi8>,
// CHECK-SAME: %[[KEPT:[a-z0-9_]+]]: memref<512xi8>, %[[WORK:[a-z0-9_]+]]: memref<512xi8>,
// CHECK: %[[HOST:.*]] = memref.get_global
// CHECK: %[[DEVICE:.*]] = memref.view %[[CONSTANTS]][%c0]
// CHECK: gpu.memcpy %[[DEVICE]], %[[HOST]]
// CHECK: %[[A:.*]] = memref.view %[[WORK]][%c0]
// CHECK: args(%[[W]] : {{.*}}, %[[A]] : memref<100xf32>)
// CHECK: %[[B:.*]] = memref.view %[[KEPT]][%c0]
// CHECK: args(%[[A]] : memref<100xf32>, %[[W]] : memref<100xf32>, %[[B]] :
// CHECK-LABEL: func.func @hoisted_run(
// CHECK-NOT: gpu.memcpy
// CHECK: gpu.launch_func
// CHECK-NEXT: return
// CHECK-LABEL: func.func @hoisted(
// CHECK-SAME: memref<100xf32> {autosched.parameter}) -> memref<100xf32>
// CHECK-SAME: autosched.once = @hoisted_once, autosched.run = @hoisted_run
// CHECK-SAME: autosched.signature = (tensor<100xf32>, tensor<100xf32>) -> tensor<100xf32>
func.func @hoisted(%x: !t, %w: !t {autosched.parameter}) -> !t {
  %ones = arith.constant dense<1.0> : !t
  %a = call @task(%w, %ones) : (!t, !t) -> !t
  %b = call @task(%a, %w) : (!t, !t) -> !t
  %c = call @task(%x, %b) : (!t, !t) -> !t
  return %c : !t
}

func.func private @pair(%x: !t) -> (!t, !t) {
  %a = call @task(%x, %x) : (!t, !t) -> !t
  %b = call @task(%a, %x) : (!t, !t) -> !t
  return %a, %b : !t, !t
}

// CHECK-LABEL: func.func @unused_launch_run(
// CHECK: gpu.launch_func
// CHECK-NEXT: return
func.func @unused_launch(%x: !t) -> !t {
  %a, %b = call @pair(%x) : (!t) -> (!t, !t)
  return %a : !t
}

// CHECK-LABEL: func.func @no_elements_run(
// CHECK-NEXT: return
func.func @no_elements() -> tensor<0x8xf32> {
  %empty = tensor.empty() : tensor<0x8xf32>
  return %empty : tensor<0x8xf32>
}

// The user's names win.
// CHECK: func.func @clash(
// CHECK-SAME: autosched.run = @clash_run_{{[0-9]+}}
func.func private @clash_run()
func.func @clash(%x: !t) -> !t {
  return %x : !t
}
