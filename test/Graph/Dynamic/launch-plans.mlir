// What front ends write around dynamic ops leaves nothing to the host.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=12" -o %t
// RUN: FileCheck %s --implicit-check-not=autosched.host_op <%t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=5
// RUN: autosched-run %t --on=emulator --check=%s --sizes=12

// The plan checks the assertions.
// RUN: not autosched-run %t --on=emulator --entry=agree --sizes=5,6 2>&1 | FileCheck %s --check-prefix=UNEQUAL
// UNEQUAL: mismatched size for broadcast
func.func @agree(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %m = tensor.dim %x, %c0 : tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  %equal = arith.cmpi eq, %m, %n : index
  cf.assert %equal, "mismatched size for broadcast"
  %signed = arith.index_cast %m : index to i64
  %positive = arith.cmpi sge, %signed, %zero : i64
  cf.assert %positive, "negative values not allowed in new dimensions"
  %sum = arith.addf %x, %y : tensor<?xf32>
  return %sum : tensor<?xf32>
}

// CHECK: cf.assert {{.*}} "too few"
// RUN: not autosched-run %t --on=emulator --entry=at_least_four --sizes=3 2>&1 | FileCheck %s --check-prefix=FEW
// FEW: too few
func.func @at_least_four(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %enough = arith.cmpi sge, %n, %c4 : index
  cf.assert %enough, "too few"
  %square = arith.mulf %x, %x : tensor<?xf32>
  return %square : tensor<?xf32>
}

// As before a transposed convolution. The last element lies at the very edge.
func.func @strided(%x: tensor<?x3x4xf32>, %base: tensor<?x6x12xf32>) -> tensor<?x6x12xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?x3x4xf32>
  %y = tensor.insert_slice %x into %base[0, 1, 1] [%n, 3, 4] [1, 2, 3]
      : tensor<?x3x4xf32> into tensor<?x6x12xf32>
  return %y : tensor<?x6x12xf32>
}

func.func @interleave(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %twice = arith.addi %n, %n : index
  %ones = tensor.splat %one[%twice] : tensor<?xf32>
  %y = tensor.insert_slice %x into %ones[1] [%n] [2] : tensor<?xf32> into tensor<?xf32>
  return %y : tensor<?xf32>
}

func.func @lower_rank(%x: tensor<?xf32>, %base: tensor<2x?x3xf32>) -> tensor<2x?x3xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %y = tensor.insert_slice %x into %base[1, 0, 2] [1, %n, 1] [1, 1, 1]
      : tensor<?xf32> into tensor<2x?x3xf32>
  return %y : tensor<2x?x3xf32>
}

// A function with no task still has default sizes.
// RUN: autosched-run %t --on=emulator --check=%s --entry=identity
// RUN: autosched-run %t --entry=identity --save=%t.model
func.func @identity(%x: tensor<?x4xf32>) -> tensor<?x4xf32> {
  return %x : tensor<?x4xf32>
}

// A slice's clamped bounds, and the extent that a reshape works out.
func.func @clamped(%x: tensor<?x?x4xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %m = tensor.dim %x, %c0 : tensor<?x?x4xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?x4xf32>
  %row = arith.muli %n, %c4 : index
  %all = arith.muli %row, %m : index
  %rows = arith.divsi %all, %row : index
  %beyond = arith.addi %row, %c1 : index
  %end = arith.minsi %beyond, %row : index
  %length = arith.maxsi %end, %c0 : index
  %flat = tensor.collapse_shape %x [[0], [1, 2]] : tensor<?x?x4xf32> into tensor<?x?xf32>
  %y = tensor.extract_slice %flat[0, 0] [%rows, %length] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  %square = arith.mulf %y, %y : tensor<?x?xf32>
  return %square : tensor<?x?xf32>
}

// The CPU reference must not return this view as if it were dense.
func.func @left_half(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %x, %c0 : tensor<?x?xf32>
  %n = tensor.dim %x, %c1 : tensor<?x?xf32>
  %half = affine.apply affine_map<()[n] -> (n floordiv 2)>()[%n]
  %square = arith.mulf %x, %x : tensor<?x?xf32>
  %y = tensor.extract_slice %square[0, 0] [%m, %half] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
