// RUN: %python %S/../Inputs/execute.py %t %s

func.func @rotate_halves(%x: tensor<3x5x16xf32>) -> tensor<3x5x16xf32> {
  %low = tensor.extract_slice %x[0, 0, 0] [3, 5, 8] [1, 1, 1] : tensor<3x5x16xf32> to tensor<3x5x8xf32>
  %high = tensor.extract_slice %x[0, 0, 8] [3, 5, 8] [1, 1, 1] : tensor<3x5x16xf32> to tensor<3x5x8xf32>
  %negated = arith.negf %high : tensor<3x5x8xf32>
  %0 = tensor.concat dim(2) %negated, %low : (tensor<3x5x8xf32>, tensor<3x5x8xf32>) -> tensor<3x5x16xf32>
  %1 = arith.mulf %0, %x : tensor<3x5x16xf32>
  return %1 : tensor<3x5x16xf32>
}

func.func @strided_insertion(%piece: tensor<3xf32>, %base: tensor<4x9xf32>) -> tensor<4x9xf32> {
  %0 = tensor.insert_slice %piece into %base[2, 1] [1, 3] [1, 3] : tensor<3xf32> into tensor<4x9xf32>
  return %0 : tensor<4x9xf32>
}

func.func @pad_from_table(%x: tensor<8xf32>, %table: tensor<10xf32>) -> tensor<10xf32> {
  %0 = tensor.pad %x low[2] high[0] {
  ^bb0(%i: index):
    %1 = tensor.extract %table[%i] : tensor<10xf32>
    tensor.yield %1 : f32
  } : tensor<8xf32> to tensor<10xf32>
  return %0 : tensor<10xf32>
}

// The padding is 3, not exp(3) or -3.
func.func @pad_after_map(%x: tensor<5x6xf32>) -> tensor<7x9xf32> {
  %0 = arith.negf %x : tensor<5x6xf32>
  %1 = tensor.pad %0 low[2, 0] high[0, 3] {
  ^bb0(%i: index, %j: index):
    %three = arith.constant 3.0 : f32
    tensor.yield %three : f32
  } : tensor<5x6xf32> to tensor<7x9xf32>
  return %1 : tensor<7x9xf32>
}

func.func @repack(%x: tensor<3x2x4xf32>) -> tensor<7x2x2xf32> {
  %one = arith.constant 1.0 : f32
  %plain = tensor.empty() : tensor<7x3xf32>
  %0 = linalg.unpack %x outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [4] into %plain : tensor<3x2x4xf32> -> tensor<7x3xf32>
  %packed = tensor.empty() : tensor<7x2x2xf32>
  %1 = linalg.pack %0 padding_value(%one : f32) inner_dims_pos = [1] inner_tiles = [2] into %packed : tensor<7x3xf32> -> tensor<7x2x2xf32>
  return %1 : tensor<7x2x2xf32>
}

func.func @without_inputs(%x: tensor<4x4xf32>) -> (tensor<4x4xf32>, tensor<4x4xi32>, tensor<16xf32>) {
  %two = arith.constant 2.0 : f32
  %0 = linalg.fill ins(%two : f32) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = tensor.generate {
  ^bb0(%i: index, %j: index):
    %position = affine.apply affine_map<(i, j) -> (i * 4 + j)>(%i, %j)
    %n = arith.index_cast %position : index to i32
    tensor.yield %n : i32
  } : tensor<4x4xi32>
  %2 = tensor.collapse_shape %x [[0, 1]] : tensor<4x4xf32> into tensor<16xf32>
  return %0, %1, %2 : tensor<4x4xf32>, tensor<4x4xi32>, tensor<16xf32>
}
