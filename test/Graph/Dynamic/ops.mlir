// One compiled function is right for every size, under the model's schedules
// and under random ones.

// DEFINE: %{check} = autosched-run %t --on=emulator --check=%s
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 variants=1 sizes=48" -o %t 2>&1 | FileCheck %s
// RUN: %{check} --sizes=1
// RUN: %{check} --sizes=7
// RUN: %{check}
// RUN: %{check} --sizes=67
// RUN: %{check} --entry=matmul --sizes=130,3,3,257
// RUN: %{check} --entry=accumulate --sizes=5,0,0,9,5,9
// RUN: %{check} --entry=conv --sizes=2,5,12

// RUN: autosched-opt %s --autosched-set-device=device=gfx803 --autosched-prepare=sizes=24 \
// RUN:   --autosched-partition -o %t.tasks
// DEFINE: %{lower} = autosched-opt --autosched-apply --autosched-plan --autosched-lower -o %t
// RUN: autosched-test-draw %t.tasks 1 | %{lower} && %{check} --sizes=33
// RUN: autosched-test-draw %t.tasks 2 | %{lower} && %{check} --sizes=5
// RUN: autosched-test-draw %t.tasks 3 | %{lower} && %{check} --sizes=26

// RUN: not %{check} --entry=matmul --sizes=2,3,4,5 2>&1 | FileCheck %s --check-prefix=UNFIT
// UNFIT: error: the arguments' shapes do not fit the function, {{.*}}; s1 is dimension 1 of argument 0; s2 is dimension 0 of argument 1
// RUN: not %{check} --entry=matmul --sizes=40000,1,1,40000 2>&1 | FileCheck %s --check-prefix=HUGE
// HUGE: error: the arguments' shapes do not fit the function, which needs {{.*}}1073741824

!matrix = tensor<?x?xf32>

// CHECK: dynamic_matmul_48x48x48{{[_0-9a-f]*}} {{.*}} predicted
func.func @matmul(%a: !matrix, %b: !matrix) -> !matrix {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %m = tensor.dim %a, %c0 : !matrix
  %n = tensor.dim %b, %c1 : !matrix
  %empty = tensor.empty(%m, %n) : !matrix
  %init = linalg.fill ins(%zero : f32) outs(%empty : !matrix) -> !matrix
  %c = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%init : !matrix) -> !matrix
  return %c : !matrix
}

// The intermediate is in the workspace, and one result is an argument.
func.func @accumulate(%a: !matrix, %b: !matrix, %c: !matrix) -> (!matrix, !matrix) {
  %0 = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%c : !matrix) -> !matrix
  %1 = linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%0 : !matrix) -> !matrix
  return %1, %c : !matrix, !matrix
}

// The pad, the bias and the activation all join the convolution's kernel.
// CHECK: dynamic_conv2d_48x48x48x8_16_k3s2_bias_relu {{.*}} predicted
func.func @conv(%x: tensor<?x?x?x8xf32>, %w: tensor<3x3x8x16xf32> {autosched.parameter},
                %bias: tensor<16xf32> {autosched.parameter}) -> tensor<?x?x?x16xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%i: index, %j: index, %k: index, %l: index):
    tensor.yield %zero : f32
  } : tensor<?x?x?x8xf32> to tensor<?x?x?x8xf32>
  %n = tensor.dim %x, %c0 : tensor<?x?x?x8xf32>
  %height = tensor.dim %x, %c1 : tensor<?x?x?x8xf32>
  %width = tensor.dim %x, %c2 : tensor<?x?x?x8xf32>
  %rows = arith.ceildivui %height, %c2 : index
  %columns = arith.ceildivui %width, %c2 : index
  %empty = tensor.empty(%n, %rows, %columns) : tensor<?x?x?x16xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x?x?x16xf32>) -> tensor<?x?x?x16xf32>
  %0 = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%padded, %w : tensor<?x?x?x8xf32>, tensor<3x3x8x16xf32>)
      outs(%init : tensor<?x?x?x16xf32>) -> tensor<?x?x?x16xf32>
  %biases = linalg.broadcast ins(%bias : tensor<16xf32>) outs(%empty : tensor<?x?x?x16xf32>)
      dimensions = [0, 1, 2]
  %1 = arith.addf %0, %biases : tensor<?x?x?x16xf32>
  %2 = linalg.max ins(%1, %init : tensor<?x?x?x16xf32>, tensor<?x?x?x16xf32>)
      outs(%empty : tensor<?x?x?x16xf32>) -> tensor<?x?x?x16xf32>
  return %2 : tensor<?x?x?x16xf32>
}

// A dense layer on tokens, through reshapes, and a softmax.
func.func @tokens(%x: tensor<?x?x12xf32>, %w: tensor<12x8xf32>) -> tensor<?x?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %x, %c0 : tensor<?x?x12xf32>
  %length = tensor.dim %x, %c1 : tensor<?x?x12xf32>
  %flat = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x?x12xf32> into tensor<?x12xf32>
  %rows = tensor.dim %flat, %c0 : tensor<?x12xf32>
  %empty = tensor.empty(%rows) : tensor<?x8xf32>
  %init = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x8xf32>) -> tensor<?x8xf32>
  %0 = linalg.matmul ins(%flat, %w : tensor<?x12xf32>, tensor<12x8xf32>)
      outs(%init : tensor<?x8xf32>) -> tensor<?x8xf32>
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [%batch, %length, 8]
      : tensor<?x8xf32> into tensor<?x?x8xf32>
  %2 = linalg.softmax dimension(1) ins(%1 : tensor<?x?x8xf32>) outs(%1 : tensor<?x?x8xf32>)
      -> tensor<?x?x8xf32>
  return %2 : tensor<?x?x8xf32>
}

// A size and a scalar argument are used as numbers.
func.func @scaled_mean(%x: tensor<6x?xf32>, %scale: f32) -> tensor<6xf32> {
  %c1 = arith.constant 1 : index
  %zeros = arith.constant dense<0.0> : tensor<6xf32>
  %length = tensor.dim %x, %c1 : tensor<6x?xf32>
  %integer = arith.index_cast %length : index to i64
  %count = arith.sitofp %integer : i64 to f32
  %0 = linalg.reduce ins(%x : tensor<6x?xf32>) outs(%zeros : tensor<6xf32>) dimensions = [1]
      (%in: f32, %out: f32) {
    %share = arith.divf %in, %count : f32
    %term = arith.mulf %share, %scale : f32
    %sum = arith.addf %out, %term : f32
    linalg.yield %sum : f32
  }
  return %0 : tensor<6xf32>
}

func.func @movements(%x: tensor<?x?xi32>, %y: tensor<?x?xi32>) -> (tensor<?x?xi32>, tensor<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %both = tensor.concat dim(1) %x, %y : (tensor<?x?xi32>, tensor<?x?xi32>) -> tensor<?x?xi32>
  %rows = tensor.dim %both, %c0 : tensor<?x?xi32>
  %columns = tensor.dim %both, %c1 : tensor<?x?xi32>
  %empty = tensor.empty(%columns, %rows) : tensor<?x?xi32>
  %turned = linalg.transpose ins(%both : tensor<?x?xi32>) outs(%empty : tensor<?x?xi32>)
      permutation = [1, 0]
  %last = arith.subi %columns, %c1 : index
  %row = tensor.extract_slice %turned[%last, 0] [1, %rows] [1, 1] : tensor<?x?xi32> to tensor<?xi32>
  return %turned, %row : tensor<?x?xi32>, tensor<?xi32>
}

func.func @in_place(%a: memref<?x?xf32>, %c: memref<?xf32>) {
  linalg.reduce {arith.maximumf} ins(%a : memref<?x?xf32>) outs(%c : memref<?xf32>) dimensions = [1]
  return
}
