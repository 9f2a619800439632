// Tensors without elements, by their type or at one size, mix with any others.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=16" -o %t
// RUN: FileCheck %s --input-file=%t --implicit-check-not=autosched.host_op
// DEFINE: %{check} = autosched-run %t --on=emulator --check=%s
// RUN: %{check} --sizes=5
// RUN: %{check} --entry=cache --sizes=0
// RUN: %{check} --entry=computed_cache --sizes=0
// CHECK: gpu.binary

func.func @no_columns(%x: tensor<?x0xf32>, %new: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = math.exp %x : tensor<?x0xf32>
  %1 = tensor.concat dim(1) %0, %new, %x : (tensor<?x0xf32>, tensor<?x4xf32>, tensor<?x0xf32>) -> tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

func.func @no_rows(%x: tensor<0x4xf32>, %new: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = tensor.concat dim(0) %x, %new : (tensor<0x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

func.func @only_padding(%x: tensor<?x0xf32>) -> tensor<?x3xf32> {
  %two = arith.constant 2.0 : f32
  %0 = tensor.pad %x low[0, 1] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %two : f32
  } : tensor<?x0xf32> to tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}

func.func @no_terms(%a: tensor<?x0xf32>, %b: tensor<0x4xf32>, %c: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x0xf32>, tensor<0x4xf32>) outs(%c : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

func.func @empty_slices(%x: tensor<?x4xf32>) -> (tensor<?x4xf32>, tensor<?x0xf32>) {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %none = tensor.extract_slice %x[0, 2] [%rows, 0] [1, 1] : tensor<?x4xf32> to tensor<?x0xf32>
  %0 = tensor.insert_slice %none into %x[0, 1] [%rows, 0] [1, 1] : tensor<?x0xf32> into tensor<?x4xf32>
  return %0, %none : tensor<?x4xf32>, tensor<?x0xf32>
}

func.func @cache(%past: tensor<?x8xf32>, %new: tensor<1x8xf32>) -> tensor<?x8xf32> {
  %0 = tensor.concat dim(0) %past, %new : (tensor<?x8xf32>, tensor<1x8xf32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

func.func @computed_cache(%past: tensor<?x3xf16>, %new: tensor<1x3xf16>) -> tensor<?x3xf16> {
  %0 = math.exp %past : tensor<?x3xf16>
  %1 = tensor.concat dim(0) %new, %0 : (tensor<1x3xf16>, tensor<?x3xf16>) -> tensor<?x3xf16>
  return %1 : tensor<?x3xf16>
}
