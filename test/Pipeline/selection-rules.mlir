// RUN: autosched-opt %s --split-input-file --verify-diagnostics=only-expected --allow-unregistered-dialect \
// RUN:   --autosched="device=gfx942 trials=0" | FileCheck %s

// What would be refused or erased is left alone once a function is opted out.
// CHECK-LABEL: transform.with_named_sequence
// CHECK:      "other.op"() {uses = @compiled}
// CHECK-NEXT: func.func @unranked(
// CHECK-NEXT:   math.exp {{.*}} tensor<*xf32>
// CHECK:      module @nested
// CHECK:      transform.named_sequence @mine(
// CHECK:      func.func @compiled_buffers({{.*}} autosched.run
module attributes {transform.with_named_sequence} {
  "other.op"() {uses = @compiled} : () -> ()
  func.func @unranked(%x: tensor<*xf32>) -> tensor<*xf32> attributes {autosched.compile = false} {
    %0 = math.exp %x : tensor<*xf32>
    return %0 : tensor<*xf32>
  }
  module @nested {
    func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
      %0 = math.exp %x : tensor<4xf32>
      return %0 : tensor<4xf32>
    }
  }
  transform.named_sequence @mine(%op: !transform.any_op {transform.readonly}) {
    transform.yield
  }
  func.func @compiled(%x: tensor<4xf32>) -> tensor<4xf32> {
    %0 = math.exp %x : tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}

// -----

// CHECK:      module attributes {{.*}}autosched.compile = false
// CHECK-NEXT: func.func @f(%{{.*}}: tensor<4xf32>)
// CHECK-NOT: gpu.binary
module attributes {autosched.compile = false} {
  func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
    %0 = math.exp %x : tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}

// -----

// expected-error @below {{autosched.compile must be true or false, but is "no"}}
func.func @f() attributes {autosched.compile = "no"} {
  return
}

// -----

// expected-error @below {{autosched.compile belongs on a func.func or the module}}
memref.global @g : memref<f32> {autosched.compile}
