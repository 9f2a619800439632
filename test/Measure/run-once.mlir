// A task that only prepares a parameter leaves a call nothing but a copy, which
// is no fault of the device.

// RUN: rm -f %t.db
// RUN: autosched-opt %s -o %t --autosched="device=gfx942 on=emulator trials=8 db=%t.db" 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning
// RUN: autosched-db export %t.db | FileCheck %s --check-prefix=ROWS --implicit-check-not=failure

// CHECK: map_64_exp 0 {{.*}} emulated
// CHECK: total 1 {{.*}} emulated
// ROWS: "task_name":"map_64_exp"

func.func @f(%x: tensor<64xf32>, %w: tensor<64xf32> {autosched.parameter}) -> tensor<64xf32> {
  %0 = math.exp %w : tensor<64xf32>
  %1 = arith.addf %x, %0 : tensor<64xf32>
  return %1 : tensor<64xf32>
}
