// Gathers, windows and reductions of dynamic shape run wholly on the device,
// also beside static ops. A size may be zero.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 sizes=32" -o %t
// RUN: FileCheck %s --input-file=%t --implicit-check-not=autosched.host_op
// DEFINE: %{check} = autosched-run %t --on=emulator --check=%s
// RUN: %{check} --sizes=2
// RUN: %{check} --sizes=37
// RUN: %{check} --entry=gather --sizes=3,0
// RUN: %{check} --entry=pool --sizes=3,1,4
// RUN: %{check} --entry=argmax --sizes=5,0
// RUN: %{check} --entry=from_static --sizes=0

// RUN: not %{check} --entry=first_row --sizes=0 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: error: the arguments' shapes do not fit the function, which needs s0 - 1 >= 0

!matrix = tensor<?x?xf32>
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// CHECK-LABEL: func @gather(
func.func @gather(%table: tensor<?x8xf32>, %ids: tensor<?xi32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %table, %c0 : tensor<?x8xf32>
  %count = tensor.dim %ids, %c0 : tensor<?xi32>
  %empty = tensor.empty(%count) : tensor<?x8xf32>
  %0 = linalg.generic {indexing_maps = [#row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<?xi32>) outs(%empty : tensor<?x8xf32>) {
  ^bb0(%id: i32, %out: f32):
    %index = arith.index_castui %id : i32 to index
    %i = arith.remui %index, %rows : index
    %j = linalg.index 1 : index
    %element = tensor.extract %table[%i, %j] : tensor<?x8xf32>
    linalg.yield %element : f32
  } -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: func @gather_fixed_count(
func.func @gather_fixed_count(%table: tensor<?xf32>, %ids: tensor<5xi32>) -> tensor<5xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %table, %c0 : tensor<?xf32>
  %empty = tensor.empty() : tensor<5xf32>
  %0 = linalg.map ins(%ids : tensor<5xi32>) outs(%empty : tensor<5xf32>) (%id: i32, %out: f32) {
    %index = arith.index_castui %id : i32 to index
    %i = arith.remui %index, %rows : index
    %element = tensor.extract %table[%i] : tensor<?xf32>
    linalg.yield %element : f32
  }
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: func @pool(
func.func @pool(%x: tensor<?x?x?x4xf32>) -> tensor<?x?x?x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %lowest = arith.constant 0xFF800000 : f32
  %n = tensor.dim %x, %c0 : tensor<?x?x?x4xf32>
  %height = tensor.dim %x, %c1 : tensor<?x?x?x4xf32>
  %width = tensor.dim %x, %c2 : tensor<?x?x?x4xf32>
  %rows = arith.divui %height, %c2 : index
  %columns = arith.divui %width, %c2 : index
  %window = tensor.empty() : tensor<2x2xf32>
  %empty = tensor.empty(%n, %rows, %columns) : tensor<?x?x?x4xf32>
  %init = linalg.fill ins(%lowest : f32) outs(%empty : tensor<?x?x?x4xf32>) -> tensor<?x?x?x4xf32>
  %0 = linalg.pooling_nhwc_max {strides = dense<2> : tensor<2xi64>}
      ins(%x, %window : tensor<?x?x?x4xf32>, tensor<2x2xf32>)
      outs(%init : tensor<?x?x?x4xf32>) -> tensor<?x?x?x4xf32>
  return %0 : tensor<?x?x?x4xf32>
}

// CHECK-LABEL: func @argmax(
func.func @argmax(%x: !matrix) -> (tensor<?xf32>, tensor<?xi64>) {
  %c0 = arith.constant 0 : index
  %lowest = arith.constant 0xFF800000 : f32
  %none = arith.constant -1 : i64
  %rows = tensor.dim %x, %c0 : !matrix
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %values = linalg.fill ins(%lowest : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %positions = tensor.splat %none[%rows] : tensor<?xi64>
  %0:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !matrix) outs(%values, %positions : tensor<?xf32>, tensor<?xi64>) {
  ^bb0(%in: f32, %best: f32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %wins = arith.cmpf ogt, %in, %best : f32
    %value = arith.select %wins, %in, %best : f32
    %position = arith.select %wins, %here, %at : i64
    linalg.yield %value, %position : f32, i64
  } -> (tensor<?xf32>, tensor<?xi64>)
  return %0#0, %0#1 : tensor<?xf32>, tensor<?xi64>
}

// CHECK-LABEL: func @generate(
func.func @generate(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %ramp = tensor.generate %n {
  ^bb0(%i: index):
    %integer = arith.index_cast %i : index to i32
    %number = arith.sitofp %integer : i32 to f32
    tensor.yield %number : f32
  } : tensor<?xf32>
  %0 = arith.addf %ramp, %x : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: func @into_static(
func.func @into_static(%x: tensor<?x8xf32>, %w: tensor<8x4xf32>) -> tensor<4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8xf32>
  %init = arith.constant dense<0.0> : tensor<4xf32>
  %sums = linalg.reduce {arith.addf} ins(%x : tensor<?x8xf32>) outs(%zeros : tensor<8xf32>) dimensions = [0]
  %empty = tensor.empty() : tensor<8xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%sums : tensor<8xf32>) outs(%empty : tensor<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    %size = math.absf %in : f32
    linalg.yield %size : f32
  } -> tensor<8xf32>
  %1 = linalg.vecmat ins(%0, %w : tensor<8xf32>, tensor<8x4xf32>) outs(%init : tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// CHECK-LABEL: func @from_static(
func.func @from_static(%x: tensor<?x8xf32>, %w: tensor<8x4xf32>, %c: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = math.exp %w : tensor<8x4xf32>
  %1 = linalg.matmul ins(%x, %0 : tensor<?x8xf32>, tensor<8x4xf32>) outs(%c : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// CHECK-LABEL: func @first_row(
func.func @first_row(%x: tensor<?x8xf32>) -> tensor<1x8xf32> {
  %0 = math.exp %x : tensor<?x8xf32>
  %1 = tensor.extract_slice %0[0, 0] [1, 8] [1, 1] : tensor<?x8xf32> to tensor<1x8xf32>
  %2 = arith.negf %1 : tensor<1x8xf32>
  return %2 : tensor<1x8xf32>
}

// CHECK-LABEL: func @two_products(
func.func @two_products(%a: !matrix, %b: !matrix, %c: !matrix) -> !matrix {
  %0 = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  %1 = linalg.matmul ins(%b, %a : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  %2 = arith.subf %0, %1 : !matrix
  return %2 : !matrix
}

// CHECK-LABEL: func @first_two(
func.func @first_two(%x: tensor<?xf32>) -> tensor<2xf32> {
  %0 = tensor.generate {
  ^bb0(%i: index):
    %element = tensor.extract %x[%i] : tensor<?xf32>
    tensor.yield %element : f32
  } : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// As a number, a negative quotient is rounded towards zero.
func.func @negative_quotient(%x: tensor<?xi64>) -> (tensor<?xi64>, tensor<?xi64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c100 = arith.constant 100 : index
  %size = tensor.dim %x, %c0 : tensor<?xi64>
  %short = arith.subi %size, %c100 : index
  %quotient = arith.divsi %short, %c4 : index
  %last = arith.subi %size, %c1 : index
  %quarter = arith.divsi %last, %c4 : index
  %length = arith.addi %quarter, %c1 : index
  %part = tensor.extract_slice %x[0] [%length] [4] : tensor<?xi64> to tensor<?xi64>
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%part : tensor<?xi64>) {
  ^bb0(%a: i64):
    %both = arith.muli %quotient, %length : index
    %b = arith.index_cast %both : index to i64
    %sum = arith.addi %a, %b : i64
    linalg.yield %sum : i64
  } -> tensor<?xi64>
  return %0, %part : tensor<?xi64>, tensor<?xi64>
}
