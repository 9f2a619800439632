// Extents that a cast hides are static again, in whatever op reads it.

// RUN: autosched-opt %s --autosched-prepare=sizes=6 --autosched-partition | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=6" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=5

// CHECK-LABEL: func @softmax(
// CHECK:         call @dynamic_rows_max_sum_map_6x40_div({{.*}} -> tensor<?x40xf32>
func.func @softmax(%x: tensor<?x40xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %any = tensor.cast %x : tensor<?x40xf32> to tensor<?x?xf32>
  %rows = tensor.dim %any, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %any, %c1 : tensor<?x?xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%rows, %columns] : tensor<?x?xf32>
  %logits = arith.maximumf %any, %zeros : tensor<?x?xf32>
  %0 = linalg.softmax dimension(1) ins(%logits : tensor<?x?xf32>) outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: func @arithmetic(
// CHECK:         call @map_8_exp_add(
func.func @arithmetic(%x: tensor<8xf32>) -> tensor<?xf32> {
  %any = tensor.cast %x : tensor<8xf32> to tensor<?xf32>
  %0 = math.exp %any : tensor<?xf32>
  %1 = arith.addf %0, %any : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// The symbols cancel.
// CHECK-LABEL: func @pad_to_length(
// CHECK:         call @dynamic_map_8_exp({{.*}} -> tensor<8xf32>
func.func @pad_to_length(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %length = tensor.dim %x, %c0 : tensor<?xf32>
  %rest = arith.subi %c8, %length : index
  %one = arith.constant 1.0 : f32
  %0 = tensor.pad %x low[0] high[%rest] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : tensor<?xf32> to tensor<?xf32>
  %1 = math.exp %0 : tensor<?xf32>
  return %1 : tensor<?xf32>
}
