// RUN: %python %S/../Inputs/execute.py %t %s

#all = affine_map<(n, c, h, w) -> (n, c, h, w)>
#first = affine_map<(n, c, h, w) -> (0, c, h, w)>
#channel = affine_map<(n, c, h, w) -> (c)>

func.func @convolution_and_batch_norm(
    %x: tensor<1x3x9x9xf32>, %w: tensor<8x3x3x3xf32> {autosched.parameter},
    %mean: tensor<8xf32> {autosched.parameter}, %deviation: tensor<8xf32> {autosched.parameter}) -> tensor<1x8x7x7xf32> {
  %epsilon = arith.constant 1.0e-1 : f64
  %zeros = arith.constant dense<0.0> : tensor<1x8x7x7xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%x, %w : tensor<1x3x9x9xf32>, tensor<8x3x3x3xf32>) outs(%zeros : tensor<1x8x7x7xf32>) -> tensor<1x8x7x7xf32>
  %1 = linalg.generic {indexing_maps = [#first, #channel, #channel, #all], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%0, %mean, %deviation : tensor<1x8x7x7xf32>, tensor<8xf32>, tensor<8xf32>) outs(%0 : tensor<1x8x7x7xf32>) {
  ^bb0(%a: f32, %m: f32, %d: f32, %out: f32):
    %narrow = arith.truncf %epsilon : f64 to f32
    %variance = arith.mulf %d, %d : f32
    %safe = arith.addf %variance, %narrow : f32
    %scale = math.rsqrt %safe : f32
    %centred = arith.subf %a, %m : f32
    %normal = arith.mulf %centred, %scale : f32
    linalg.yield %normal : f32
  } -> tensor<1x8x7x7xf32>
  %2 = arith.maximumf %1, %zeros : tensor<1x8x7x7xf32>
  return %2 : tensor<1x8x7x7xf32>
}

func.func @attention_scores(
    %x: tensor<10x12xf32>, %w: tensor<12x12xf32> {autosched.parameter},
    %bias: tensor<3x4xf32> {autosched.parameter}, %keys: tensor<3x4x10xf32>) -> tensor<3x10x10xf32> {
  %zeros = arith.constant dense<0.0> : tensor<10x12xf32>
  %weights = linalg.transpose ins(%w : tensor<12x12xf32>) outs(%w : tensor<12x12xf32>) permutation = [1, 0]
  %0 = linalg.matmul ins(%x, %weights : tensor<10x12xf32>, tensor<12x12xf32>) outs(%zeros : tensor<10x12xf32>) -> tensor<10x12xf32>
  %1 = tensor.expand_shape %0 [[0], [1, 2]] output_shape [10, 3, 4] : tensor<10x12xf32> into tensor<10x3x4xf32>
  %empty = tensor.empty() : tensor<3x10x4xf32>
  %heads = linalg.transpose ins(%1 : tensor<10x3x4xf32>) outs(%empty : tensor<3x10x4xf32>) permutation = [1, 0, 2]
  %biases = linalg.broadcast ins(%bias : tensor<3x4xf32>) outs(%empty : tensor<3x10x4xf32>) dimensions = [1]
  %queries = arith.addf %heads, %biases : tensor<3x10x4xf32>
  %init = arith.constant dense<0.0> : tensor<3x10x10xf32>
  %scores = linalg.batch_matmul ins(%queries, %keys : tensor<3x10x4xf32>, tensor<3x4x10xf32>) outs(%init : tensor<3x10x10xf32>) -> tensor<3x10x10xf32>
  %2 = linalg.softmax dimension(2) ins(%scores : tensor<3x10x10xf32>) outs(%init : tensor<3x10x10xf32>) -> tensor<3x10x10xf32>
  return %2 : tensor<3x10x10xf32>
}

func.func @scalars(%x: tensor<6x5xf32>, %scale: f32) -> tensor<6x5xf32> {
  %c1 = arith.constant 1 : index
  %corner = tensor.extract %x[%c1, %c1] : tensor<6x5xf32>
  %factor = arith.addf %corner, %scale : f32
  %factors = tensor.splat %factor : tensor<6x5xf32>
  %0 = arith.mulf %x, %factors : tensor<6x5xf32>
  return %0 : tensor<6x5xf32>
}

func.func @loop(%x: tensor<8x8xf32>, %w: tensor<8x8xf32> {autosched.parameter}) -> tensor<8x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = scf.for %i = %c0 to %c3 step %c1 iter_args(%state = %x) -> tensor<8x8xf32> {
    %1 = linalg.matmul ins(%state, %w : tensor<8x8xf32>, tensor<8x8xf32>) outs(%x : tensor<8x8xf32>) -> tensor<8x8xf32>
    %2 = math.tanh %1 : tensor<8x8xf32>
    scf.yield %2 : tensor<8x8xf32>
  }
  return %0 : tensor<8x8xf32>
}
