// RUN: autosched-opt %s --autosched-partition --split-input-file --verify-diagnostics

func.func @unprepared(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  // expected-error @below {{'linalg.softmax' cannot become a task as it is; run --autosched-prepare first}}
  %0 = linalg.softmax dimension(1) ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

// expected-error @below {{a task needs a linalg op with the attribute autosched.root}}
func.func private @no_root(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  %0 = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func private @two_roots(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  %0 = linalg.matmul {autosched.root} ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  // expected-error @below {{a task must have only one root}}
  %1 = linalg.matmul {autosched.root} ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %0 : tensor<4x4xf32>
}

// -----

func.func private @not_linalg(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  // expected-error @below {{a task holds only linalg ops, lazy producers and scatters, but found 'arith.addf'}}
  %0 = arith.addf %x, %x : tensor<4x4xf32>
  %1 = linalg.matmul {autosched.root} ins(%0, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %1 : tensor<4x4xf32>
}

// -----

func.func private @not_connected(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  // expected-error @below {{no result of the task depends on this 'linalg.matmul'}}
  %0 = linalg.matmul ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.matmul {autosched.root} ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %1 : tensor<4x4xf32>
}

// -----

func.func private @wrong_result(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  %0 = linalg.matmul {autosched.root} ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  // expected-error @below {{a task must return the results of its root}}
  return %x : tensor<4x4xf32>
}

// -----

func.func private @transposed_epilogue(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  %0 = linalg.matmul {autosched.root} ins(%x, %x : tensor<4x4xf32>, tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  // expected-error @below {{only the epilogue may read the root's result, and only through the identity map}}
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%0 : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) {
  ^bb0(%a: f32, %out: f32):
    linalg.yield %a : f32
  } -> tensor<4x4xf32>
  return %1 : tensor<4x4xf32>
}

// -----

func.func private @gather_from_temporary(%x: tensor<4x4xf32>) -> tensor<4x4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  %empty = tensor.empty() : tensor<4x4xf32>
  %0 = linalg.map outs(%x : tensor<4x4xf32>) {autosched.root} (%out: f32) {
    %i = linalg.index 0 : index
    // expected-error @below {{a body may use a tensor only to extract from a task argument}}
    %1 = tensor.extract %empty[%i, %i] : tensor<4x4xf32>
    linalg.yield %1 : f32
  }
  return %0 : tensor<4x4xf32>
}

// -----

// expected-error @below {{a task works on tensors that have elements, and a static shape unless it has sizes, but found 'f32'}}
func.func private @scalar_argument(%x: f32)
    attributes {autosched.task = #autosched.task<weight = 1, flops = 0>} {
  return
}
