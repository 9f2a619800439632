// An extent that must be a multiple is loaded in vectors, and can be cut up.

// RUN: rm -rf %t.dump
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 sizes=1024 dump=%t.dump" -o %t 2>&1 | FileCheck %s
// RUN: cat %t.dump/dynamic_matmul*.s | FileCheck %s --check-prefix=WIDE --implicit-check-not=load_ushort
// DEFINE: %{check} = autosched-run %t --on=emulator --check=%s
// RUN: %{check} --entry=product --sizes=37,72,72,40
// RUN: %{check} --entry=groups --sizes=3,20
// RUN: not %{check} --entry=product --sizes=37,70,70,40 2>&1 | FileCheck %s --check-prefix=ODD
// ODD: error: K must be a multiple of 8
// RUN: not %{check} --entry=groups --sizes=3,21 2>&1 | FileCheck %s --check-prefix=UNFIT
// UNFIT: error: the arguments' shapes do not fit the function

// WIDE: load_dwordx4
func.func @product(%a: tensor<?x?xf16>, %b: tensor<?x?xf16>) -> tensor<?x?xf32> attributes {
    autosched.requires = affine_map<()[m, k, k2, n] -> (-(k mod 8), -(n mod 8))>,
    autosched.messages = ["K must be a multiple of 8", "N must be a multiple of 8"]} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf16>
  %n = tensor.dim %b, %c1 : tensor<?x?xf16>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%m, %n] : tensor<?x?xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x?xf16>) outs(%zeros : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// The reshape shows the multiple, and the two maps fuse through it.
// CHECK: dynamic_map_1024x1024_exp_tanh
func.func @groups(%x: tensor<?x?xf32>) -> tensor<?x?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %columns = tensor.dim %x, %c1 : tensor<?x?xf32>
  %groups = arith.divui %columns, %c4 : index
  %0 = math.exp %x : tensor<?x?xf32>
  %1 = tensor.expand_shape %0 [[0], [1, 2]] output_shape [%rows, %groups, 4] : tensor<?x?xf32> into tensor<?x?x4xf32>
  %2 = math.tanh %1 : tensor<?x?x4xf32>
  return %2 : tensor<?x?x4xf32>
}
