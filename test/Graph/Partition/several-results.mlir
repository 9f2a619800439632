// A task has several results where that saves a kernel, and stores them rightly
// under the model's schedules and under random ones.

// RUN: autosched-opt %s --autosched-set-device=device=gfx942 --autosched-prepare \
// RUN:   --autosched-partition -o %t.tasks
// RUN: FileCheck %s --input-file=%t.tasks
// DEFINE: %{lower} = autosched-opt --autosched-apply --autosched-plan --autosched-lower -o %t
// DEFINE: %{check} = autosched-run %t --on=emulator --check=%s
// RUN: autosched-opt %t.tasks --autosched-search=trials=0 -o %t.scheduled
// RUN: %{lower} %t.scheduled && %{check} --sizes=21
// RUN: autosched-test-draw %t.tasks 1 | %{lower} && %{check} --sizes=5
// RUN: autosched-test-draw %t.tasks 2 reduction:split | %{lower} && %{check} --sizes=1

// RUN: autosched-opt %t.scheduled --autosched-apply | FileCheck %s --check-prefix=KERNELS
// KERNELS-LABEL: func private @dynamic_rows_sum_sum_map
// KERNELS-NEXT:    %[[BOTH:.+]]:2 = autosched.launch
// KERNELS-NEXT:    return %[[BOTH]]#0, %[[BOTH]]#1
// KERNELS-LABEL: func private @matmul_20x24x16_tanh
// KERNELS-NEXT:    %[[ALL:.+]]:3 = autosched.launch
// KERNELS-NEXT:    return %[[ALL]]#0, %[[ALL]]#1, %[[ALL]]#2

#all = affine_map<(r, c) -> (r, c)>
#row = affine_map<(r, c) -> (r)>
#byRow = {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
!rows = tensor<?x48xf32>

// CHECK-LABEL: func @add_and_layer_norm(
// CHECK:         %[[BOTH:.+]]:2 = call @dynamic_rows_sum_sum_map
// CHECK-NEXT:    return %[[BOTH]]#1, %[[BOTH]]#0
func.func @add_and_layer_norm(%x: !rows, %residual: !rows) -> (!rows, !rows) {
  %c0 = arith.constant 0 : index
  %count = tensor.dim %x, %c0 : !rows
  %zero = arith.constant 0.0 : f32
  %length = arith.constant 48.0 : f32
  %zeros = tensor.splat %zero[%count] : tensor<?xf32>
  %y = arith.addf %x, %residual : !rows
  %sums = linalg.reduce { arith.addf } ins(%y : !rows) outs(%zeros : tensor<?xf32>) dimensions = [1]
  %centred = linalg.generic #byRow ins(%y, %sums : !rows, tensor<?xf32>) outs(%x : !rows) {
  ^bb0(%a: f32, %sum: f32, %out: f32):
    %mean = arith.divf %sum, %length : f32
    %b = arith.subf %a, %mean : f32
    linalg.yield %b : f32
  } -> !rows
  %squares = arith.mulf %centred, %centred : !rows
  %spread = linalg.reduce { arith.addf } ins(%squares : !rows) outs(%zeros : tensor<?xf32>) dimensions = [1]
  %z = linalg.generic #byRow ins(%centred, %spread : !rows, tensor<?xf32>) outs(%x : !rows) {
  ^bb0(%a: f32, %sum: f32, %out: f32):
    %scale = math.rsqrt %sum : f32
    %b = arith.mulf %a, %scale : f32
    linalg.yield %b : f32
  } -> !rows
  return %y, %z : !rows, !rows
}

// The product reads what the norm has stored, although it came first.
// CHECK-LABEL: func @reader_before_the_norm(
// CHECK:         %[[BOTH:.+]]:2 = call @rows_sum_map_6x40
// CHECK-NEXT:    call @matmul_6x3x40(%[[BOTH]]#1,
// CHECK-NEXT:    return
func.func @reader_before_the_norm(%x: tensor<6x40xf32>, %residual: tensor<6x40xf32>, %w: tensor<40x3xf32>)
    -> (tensor<6x3xf32>, tensor<6x40xf32>) {
  %sum = arith.addf %x, %residual : tensor<6x40xf32>
  %y = math.tanh %sum : tensor<6x40xf32>
  %start = arith.constant dense<0.0> : tensor<6x3xf32>
  %product = linalg.matmul ins(%y, %w : tensor<6x40xf32>, tensor<40x3xf32>) outs(%start : tensor<6x3xf32>) -> tensor<6x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<6xf32>
  %squares = arith.mulf %y, %y : tensor<6x40xf32>
  %spread = linalg.reduce { arith.addf } ins(%squares : tensor<6x40xf32>) outs(%zeros : tensor<6xf32>) dimensions = [1]
  %z = linalg.generic #byRow ins(%y, %spread : tensor<6x40xf32>, tensor<6xf32>) outs(%x : tensor<6x40xf32>) {
  ^bb0(%a: f32, %total: f32, %out: f32):
    %scale = math.rsqrt %total : f32
    %b = arith.mulf %a, %scale : f32
    linalg.yield %b : f32
  } -> tensor<6x40xf32>
  return %product, %z : tensor<6x3xf32>, tensor<6x40xf32>
}

// CHECK-LABEL: func @product_and_two_maps(
// CHECK-NEXT:    %{{.+}}:3 = call @matmul_20x24x16_tanh
// CHECK-NOT:     call
// CHECK:         return
func.func @product_and_two_maps(%a: tensor<20x16xf32>, %b: tensor<16x24xf32>)
    -> (tensor<20x24xf32>, tensor<20x24xf32>, tensor<4x5x24xf16>) {
  %zeros = arith.constant dense<0.0> : tensor<20x24xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<20x16xf32>, tensor<16x24xf32>) outs(%zeros : tensor<20x24xf32>) -> tensor<20x24xf32>
  %1 = math.tanh %0 : tensor<20x24xf32>
  %cut = tensor.expand_shape %0 [[0, 1], [2]] output_shape [4, 5, 24] : tensor<20x24xf32> into tensor<4x5x24xf32>
  %2 = arith.truncf %cut : tensor<4x5x24xf32> to tensor<4x5x24xf16>
  return %0, %1, %2 : tensor<20x24xf32>, tensor<20x24xf32>, tensor<4x5x24xf16>
}

// CHECK-LABEL: func @moments(
// CHECK:         %{{.+}}:2 = call @dynamic_sum_{{.*}}_r700
// CHECK-NOT:     call
// CHECK:         return
func.func @moments(%x: tensor<700x?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %c1 = arith.constant 1 : index
  %count = tensor.dim %x, %c1 : tensor<700x?xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%count] : tensor<?xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<700x?xf32>) outs(%zeros : tensor<?xf32>) dimensions = [0]
  %squares = arith.mulf %x, %x : tensor<700x?xf32>
  %powers = linalg.reduce { arith.addf } ins(%squares : tensor<700x?xf32>) outs(%zeros : tensor<?xf32>) dimensions = [0]
  %spread = arith.subf %powers, %sums : tensor<?xf32>
  return %sums, %spread : tensor<?xf32>, tensor<?xf32>
}

// CHECK-LABEL: func @sine_and_cosine(
// CHECK-NEXT:    %{{.+}}:2 = call @map_7x9_sin_cos(
// CHECK-NEXT:    return
func.func @sine_and_cosine(%x: tensor<7x9xf32>) -> (tensor<7x9xf32>, tensor<7x9xf32>) {
  %0 = math.sin %x : tensor<7x9xf32>
  %1 = math.cos %x : tensor<7x9xf32>
  return %0, %1 : tensor<7x9xf32>, tensor<7x9xf32>
}

// Neither can be joined: each needs all of the one before it.
// CHECK-LABEL: func @dependent(
// CHECK-COUNT-3: call
// CHECK-NEXT:    return
func.func @dependent(%x: tensor<8x8xf32>) -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %zeros = arith.constant dense<0.0> : tensor<8x8xf32>
  %0 = math.tanh %x : tensor<8x8xf32>
  %1 = linalg.matmul ins(%0, %0 : tensor<8x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32>
  %2 = linalg.transpose ins(%1 : tensor<8x8xf32>) outs(%zeros : tensor<8x8xf32>) permutation = [1, 0]
  %3 = linalg.matmul ins(%2, %x : tensor<8x8xf32>, tensor<8x8xf32>) outs(%zeros : tensor<8x8xf32>) -> tensor<8x8xf32>
  %4 = arith.addf %3, %0 : tensor<8x8xf32>
  return %0, %4 : tensor<8x8xf32>, tensor<8x8xf32>
}
