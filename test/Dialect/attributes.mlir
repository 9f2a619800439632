// RUN: autosched-opt %s | autosched-opt | FileCheck %s

// CHECK: autosched.device = #autosched.device<"mi300x", {"lds-bytes" = 32768 : i64}>
// CHECK-SAME: autosched.numerics = #autosched.numerics<fma = false>
module attributes {
  autosched.device = #autosched.device<"mi300x", {"lds-bytes" = 32768}>,
  autosched.numerics = #autosched.numerics<fma = false, reorder = true>
} {
  // CHECK: #autosched.task<weight = 3, flops = 64>
  func.func private @task() attributes {autosched.task = #autosched.task<weight = 3, flops = 64>}
}
