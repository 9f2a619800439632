// RUN: autosched-opt %s --autosched-prepare | FileCheck %s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=1100

!numbers = tensor<?xi64>

// Counts, from 7, where a range does not go up by 1, if `before` stood before it.
func.func private @count_jumps(%x: tensor<?xf32>, %before: tensor<1xi64>) -> tensor<i64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %range = tensor.generate %n {
  ^bb0(%i: index):
    %number = arith.index_cast %i : index to i64
    tensor.yield %number : i64
  } : !numbers
  %all = tensor.concat dim(0) %before, %range : (tensor<1xi64>, !numbers) -> !numbers
  %earlier = tensor.extract_slice %all[0] [%n] [1] : !numbers to !numbers
  %later = tensor.extract_slice %all[1] [%n] [1] : !numbers to !numbers
  %steps = arith.subi %later, %earlier : !numbers
  %one = arith.constant 1 : i64
  %ones = tensor.splat %one[%n] : !numbers
  %jumps = arith.cmpi ne, %steps, %ones : !numbers
  %counts = arith.extui %jumps : tensor<?xi1> to !numbers
  %start = arith.constant dense<7> : tensor<i64>
  %sum = linalg.reduce { arith.addi } ins(%counts : !numbers) outs(%start : tensor<i64>) dimensions = [0]
  return %sum : tensor<i64>
}

// CHECK-LABEL: func @never(
// CHECK-NOT:     linalg.{{generic|reduce}}
// CHECK:         %[[START:.+]] = linalg.fill ins(%c7
// CHECK-NEXT:    return %[[START]]
func.func @never(%x: tensor<?xf32>) -> tensor<i64> {
  %before = arith.constant dense<-1> : tensor<1xi64>
  %0 = call @count_jumps(%x, %before) : (tensor<?xf32>, tensor<1xi64>) -> tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: func @at_the_start(
// CHECK:         arith.cmpi ne
func.func @at_the_start(%x: tensor<?xf32>) -> tensor<i64> {
  %before = arith.constant dense<0> : tensor<1xi64>
  %0 = call @count_jumps(%x, %before) : (tensor<?xf32>, tensor<1xi64>) -> tensor<i64>
  return %0 : tensor<i64>
}

// It is false at the sizes that are tuned for, but not at all.
// CHECK-LABEL: func @beyond_the_tuned_size(
// CHECK:         arith.cmpi sge
func.func @beyond_the_tuned_size(%x: tensor<?xf32>) -> tensor<?xi1> {
  %c0 = arith.constant 0 : index
  %far = arith.constant 1000 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %0 = tensor.generate %n {
  ^bb0(%i: index):
    %is_far = arith.cmpi sge, %i, %far : index
    tensor.yield %is_far : i1
  } : tensor<?xi1>
  return %0 : tensor<?xi1>
}
