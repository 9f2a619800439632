// RUN: autosched-opt %s --split-input-file --verify-diagnostics --autosched-prepare

// RUN: %python -c "print('func.func @f(%%x: tensor<' + '1x' * 65 + 'f32>) { return }')" \
// RUN:   | not autosched-opt --autosched-prepare 2>&1 | FileCheck %s --check-prefix=RANK
// RANK: error: a value has rank 65, but the limit is 64

// RUN: truncate -s 65G %t && not autosched-opt %t 2> %t.errors; rm %t
// RUN: FileCheck %s --check-prefix=FILE --input-file=%t.errors
// FILE: it has 69793218560 bytes, but the limit is 68719476736

func.func @largest(%x: tensor<1099511627776xf32>) -> tensor<1099511627776xf32> {
  %0 = math.exp %x : tensor<1099511627776xf32>
  return %0 : tensor<1099511627776xf32>
}

// -----

// expected-error @below {{multiply to more than the limit of 2^40}}
func.func @overflows(%x: tensor<0x4294967296x4294967296xf32>) {
  return
}

// -----

func.func @folded() -> tensor<?xf32> {
  %size = arith.constant 4611686018427387904 : index
  %one = arith.constant 1.0 : f32
  // expected-error @below {{multiply to more than the limit of 2^40}}
  %empty = tensor.empty(%size) : tensor<?xf32>
  %0 = linalg.fill ins(%one : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

!m = tensor<1048576x1048576xf32>
func.func @endless(%x: !m) -> !m {
  // expected-error @below {{'linalg.matmul' has more iterations than the limit of 2^56}}
  %0 = linalg.matmul ins(%x, %x : !m, !m) outs(%x : !m) -> !m
  return %0 : !m
}
