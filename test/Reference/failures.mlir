// A failure in code that runs on the CPU is a message, and the next function runs.
// RUN: autosched-opt %s --autosched-plan --autosched-lower=device=gfx803 -o %t.mlir
// RUN: not autosched-run %t.mlir --on=emulator --check=%s 2>&1 | FileCheck %s

// CHECK: error: in the reference, assertion failed at {{.*}}failures.mlir:[[#@LINE + 4]]: too small
func.func @asserts(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %holds = arith.cmpf ogt, %x, %two : f32
  cf.assert %holds, "too small"
  return %x : f32
}

// CHECK: error: in the reference, the function crashed: Aborted
func.func private @abort()
func.func @crashes(%x: f32) -> f32 {
  call @abort() : () -> ()
  return %x : f32
}

// CHECK: error: in the reference, the function crashed: Segmentation fault
func.func @overflows_the_stack(%x: f32) -> f32 {
  %y = call @overflows_the_stack(%x) : (f32) -> f32
  %sum = arith.addf %x, %y : f32
  %holds = arith.cmpf ord, %sum, %sum : f32
  cf.assert %holds, "keeps the recursion"
  return %sum : f32
}

// CHECK: no_such_function
// CHECK: error: cannot compile @unresolved for the CPU
func.func private @no_such_function()
func.func @unresolved(%x: f32) -> f32 {
  call @no_such_function() : () -> ()
  return %x : f32
}

// CHECK: error: dimension 0 of argument 0 is dynamic; give its extent with --sizes or --input
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// Random indices narrow until they fit, and divisors are not zero.
// CHECK: shifted_gather: check passed
func.func @shifted_gather(%table: tensor<40xi32>, %indices: tensor<64xi32>, %divisor: i32) -> tensor<64xi32> {
  %shift = arith.constant 30 : i32
  %y = linalg.map ins(%indices : tensor<64xi32>) outs(%indices : tensor<64xi32>) (%index: i32, %out: i32) {
    %shifted = arith.addi %index, %shift : i32
    %i = arith.index_cast %shifted : i32 to index
    %x = tensor.extract %table[%i] : tensor<40xi32>
    %quotient = arith.divsi %shifted, %divisor : i32
    %sum = arith.addi %x, %quotient : i32
    linalg.yield %sum : i32
  }
  return %y : tensor<64xi32>
}

// The name is also that of the libm function that it calls.
// CHECK: erf: check passed
func.func @erf(%x: f64) -> f64 {
  %y = math.erf %x : f64
  return %y : f64
}
