// Sizes may be minima, maxima, quotients and selections of others, or follow
// from floats. A launch plan computes them, and checks any assertion on them.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=2 sizes=12,5 max-sizes=96" -o %t
// RUN: FileCheck %s --implicit-check-not=autosched.host_op <%t
// CHECK: func.func @shorter(
// DEFINE: %{run} = autosched-run %t --on=emulator
// RUN: %{run} --check=%s
// RUN: %{run} --check=%s --sizes=7,30
// RUN: %{run} --check=%s --sizes=33,2
// RUN: %{run} --check=%s --sizes=3,3

!vector = tensor<?xf32>

func.func @shorter(%x: !vector, %y: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %y, %c0 : !vector
  %least = arith.minsi %m, %n : index
  %a = tensor.extract_slice %x[0] [%least] [1] : !vector to !vector
  %b = tensor.extract_slice %y[0] [%least] [1] : !vector to !vector
  %sum = arith.addf %a, %b : !vector
  return %sum : !vector
}

// At most the last 8 elements, and at least 10 once they are padded.
func.func @window(%x: !vector, %y: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f32
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %y, %c0 : !vector
  %first = affine.max affine_map<()[m] -> (m - 8, 0)>()[%m]
  %length = arith.subi %m, %first : index
  %last = tensor.extract_slice %x[%first] [%length] [1] : !vector to !vector
  %missing = affine.max affine_map<()[length, n] -> (n - length, 10 - length, 0)>()[%length, %n]
  %padded = tensor.pad %last low[%missing] high[0] {
  ^bb0(%i: index):
    tensor.yield %one : f32
  } : !vector to !vector
  %result = math.exp %padded : !vector
  return %result : !vector
}

// Whole rows of the length of `y`, and what is left.
func.func @rows(%x: !vector, %y: !vector) -> (!vector, !vector) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %y, %c0 : !vector
  %count = arith.ceildivsi %m, %n : index
  %rest = arith.remsi %m, %n : index
  %start = arith.subi %m, %rest : index
  %ones = tensor.splat %one[%count] : !vector
  %tail = tensor.extract_slice %x[%start] [%rest] [1] : !vector to !vector
  %both = tensor.concat dim(0) %tail, %y : (!vector, !vector) -> !vector
  return %ones, %both : !vector, !vector
}

func.func @chosen(%x: !vector, %y: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %y, %c0 : !vector
  %differ = arith.cmpi ne, %m, %n : index
  %shorter = arith.cmpi ult, %m, %n : index
  %most = arith.select %shorter, %n, %m : index
  %length = arith.select %differ, %most, %c2 : index
  %both = tensor.concat dim(0) %x, %y : (!vector, !vector) -> !vector
  %part = tensor.extract_slice %both[1] [%length] [1] : !vector to !vector
  %square = arith.mulf %part, %part : !vector
  return %square : !vector
}

// In f64, 90 * 0.7 is under 63, and in f32 it is not.
// RUN: %{run} --check=%s --entry=scaled --sizes=90,10
func.func @scaled(%x: !vector, %y: !vector) -> (!vector, !vector, !vector) {
  %c0 = arith.constant 0 : index
  %c9 = arith.constant 9 : index
  %one = arith.constant 1.0 : f32
  %wide = arith.constant 0.7 : f64
  %narrow = arith.constant 0.7 : f32
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %y, %c0 : !vector
  %i = arith.index_cast %m : index to i64
  %j = arith.index_cast %n : index to i64

  %a0 = arith.sitofp %i : i64 to f64
  %a1 = arith.mulf %a0, %wide : f64
  %a2 = arith.fptosi %a1 : f64 to i64
  %a = arith.index_cast %a2 : i64 to index
  %head = tensor.extract_slice %x[0] [%a] [1] : !vector to !vector
  %first = math.exp %head : !vector

  %b0 = arith.uitofp %i : i64 to f32
  %b1 = arith.mulf %b0, %narrow : f32
  %b2 = math.floor %b1 : f32
  %b3 = arith.fptoui %b2 : f32 to i64
  %b = arith.index_cast %b3 : i64 to index
  %second = tensor.splat %one[%b] : !vector

  // This float may be negative.
  %d0 = arith.sitofp %j : i64 to f64
  %d1 = math.sqrt %a0 : f64
  %d2 = arith.subf %d0, %d1 : f64
  %d3 = arith.divf %d2, %wide : f64
  %d4 = arith.fptosi %d3 : f64 to i64
  %d5 = arith.index_cast %d4 : i64 to index
  %d = arith.addi %d5, %c9 : index
  %third = tensor.splat %one[%d] : !vector
  return %first, %second, %third : !vector, !vector, !vector
}

// RUN: not %{run} --entry=asserted --sizes=4,6 2>&1 | FileCheck %s --check-prefix=EVEN
// EVEN: error: one length must be odd
// RUN: not %{run} --entry=asserted --sizes=41,41 2>&1 | FileCheck %s --check-prefix=LONG
// LONG: error: both are too long
func.func @asserted(%x: !vector, %y: !vector) -> !vector {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c40 = arith.constant 40 : index
  %true = arith.constant true
  %m = tensor.dim %x, %c0 : !vector
  %n = tensor.dim %y, %c0 : !vector
  %i = arith.remui %m, %c2 : index
  %j = arith.remui %n, %c2 : index
  %first = arith.cmpi sgt, %i, %c0 : index
  %second = arith.cmpi ne, %j, %c0 : index
  %either = arith.ori %first, %second : i1
  cf.assert %either, "one length must be odd"
  %least = arith.minui %m, %n : index
  %long = arith.cmpi sgt, %least, %c40 : index
  %short = arith.xori %long, %true : i1
  cf.assert %short, "both are too long"
  %square = arith.mulf %x, %x : !vector
  return %square : !vector
}

// The CPU reference takes a softmax whose types differ in what is static.
func.func @softmax(%x: !vector, %y: !vector) -> tensor<?x?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %head = tensor.extract_slice %x[0] [2] [1] : !vector to tensor<2xf32>
  %row = tensor.expand_shape %head [[0, 1]] output_shape [1, 2] : tensor<2xf32> into tensor<1x2xf32>
  %empty = tensor.empty(%c1, %c2) : tensor<?x?xf32>
  %result = linalg.softmax dimension(1) ins(%row : tensor<1x2xf32>) outs(%empty : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %result : tensor<?x?xf32>
}
