// Layers of a network that are bound by memory, not by arithmetic.

#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
!matrix = tensor<4096x1024xf32>
!rows = tensor<4096xf32>
!columns = tensor<1024xf32>

func.func @dense(%x: tensor<1x2048xf32>,
                 %w: tensor<1000x2048xf32> {autosched.parameter},
                 %bias: tensor<1000xf32> {autosched.parameter}) -> tensor<1x1000xf32> {
  %init = tensor.expand_shape %bias [[0, 1]] output_shape [1, 1000]
      : tensor<1000xf32> into tensor<1x1000xf32>
  %y = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
                                      affine_map<(m, n, k) -> (n, k)>,
                                      affine_map<(m, n, k) -> (m, n)>]
      ins(%x, %w : tensor<1x2048xf32>, tensor<1000x2048xf32>)
      outs(%init : tensor<1x1000xf32>) -> tensor<1x1000xf32>
  return %y : tensor<1x1000xf32>
}

func.func @softmax(%x: tensor<4096x1024xf32>) -> !matrix {
  %empty = tensor.empty() : !matrix
  %y = linalg.softmax dimension(1) ins(%x : !matrix) outs(%empty : !matrix) -> !matrix
  return %y : !matrix
}

func.func @layer_norm(%x: tensor<4096x1024xf32>,
                      %scale: tensor<1024xf32> {autosched.parameter},
                      %bias: tensor<1024xf32> {autosched.parameter}) -> !matrix {
  %count = arith.constant 1024.0 : f32
  %epsilon = arith.constant 1.0e-5 : f32
  %zeros = arith.constant dense<0.0> : !rows
  %empty = tensor.empty() : !matrix
  %sums = linalg.reduce {arith.addf} ins(%x : !matrix) outs(%zeros : !rows) dimensions = [1]
  %centered = linalg.generic {indexing_maps = [#each, #row, #each],
                              iterator_types = ["parallel", "parallel"]}
      ins(%x, %sums : !matrix, !rows) outs(%empty : !matrix) {
  ^bb0(%in: f32, %sum: f32, %out: f32):
    %mean = arith.divf %sum, %count : f32
    %difference = arith.subf %in, %mean : f32
    linalg.yield %difference : f32
  } -> !matrix
  %squares = linalg.generic {indexing_maps = [#each, #row],
                             iterator_types = ["parallel", "reduction"]}
      ins(%centered : !matrix) outs(%zeros : !rows) {
  ^bb0(%in: f32, %out: f32):
    %square = arith.mulf %in, %in : f32
    %sum = arith.addf %out, %square : f32
    linalg.yield %sum : f32
  } -> !rows
  %y = linalg.generic {indexing_maps = [#each, #row, #column, #column, #each],
                       iterator_types = ["parallel", "parallel"]}
      ins(%centered, %squares, %scale, %bias : !matrix, !rows, !columns, !columns)
      outs(%empty : !matrix) {
  ^bb0(%in: f32, %sum: f32, %gamma: f32, %beta: f32, %out: f32):
    %variance = arith.divf %sum, %count : f32
    %safe = arith.addf %variance, %epsilon : f32
    %factor = math.rsqrt %safe : f32
    %normal = arith.mulf %in, %factor : f32
    %scaled = arith.mulf %normal, %gamma : f32
    %shifted = arith.addf %scaled, %beta : f32
    linalg.yield %shifted : f32
  } -> !matrix
  return %y : !matrix
}
