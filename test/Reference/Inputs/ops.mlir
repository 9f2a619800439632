func.func @softmax(%x: tensor<3x17xf32>) -> tensor<3x17xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<3x17xf32>) outs(%x : tensor<3x17xf32>) -> tensor<3x17xf32>
  return %y : tensor<3x17xf32>
}

// The accumulator is also an operand, and must not be updated in place.
func.func @matmul(%a: tensor<5x5xf32>, %b: tensor<5x19xf32>) -> tensor<5x19xf32> {
  %y = linalg.matmul ins(%a, %b : tensor<5x5xf32>, tensor<5x19xf32>) outs(%b : tensor<5x19xf32>) -> tensor<5x19xf32>
  return %y : tensor<5x19xf32>
}

func.func @pack(%x: tensor<5x6xf32>) -> (tensor<3x2x3x2xf32>, tensor<5x6xf32>) {
  %nine = arith.constant 9.0 : f32
  %tiles = tensor.empty() : tensor<3x2x3x2xf32>
  %packed = linalg.pack %x padding_value(%nine : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [3, 2]
      into %tiles : tensor<5x6xf32> -> tensor<3x2x3x2xf32>
  %plain = tensor.empty() : tensor<5x6xf32>
  %unpacked = linalg.unpack %packed outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [3, 2]
      into %plain : tensor<3x2x3x2xf32> -> tensor<5x6xf32>
  return %packed, %unpacked : tensor<3x2x3x2xf32>, tensor<5x6xf32>
}

func.func @math(%x: tensor<9xf32>) -> tensor<27xf32> {
  %square = arith.mulf %x, %x : tensor<9xf32>
  %rsqrt = math.rsqrt %square : tensor<9xf32>
  %tanh = math.tanh %x : tensor<9xf32>
  %three = arith.constant dense<3> : tensor<9xi64>
  %cube = math.fpowi %x, %three : tensor<9xf32>, tensor<9xi64>
  %y = tensor.concat dim(0) %rsqrt, %tanh, %cube : (tensor<9xf32>, tensor<9xf32>, tensor<9xf32>) -> tensor<27xf32>
  return %y : tensor<27xf32>
}

func.func @narrow_floats(%x: tensor<9xf32>) -> (tensor<9xf32>, tensor<9xf32>) {
  %bf16 = arith.truncf %x : tensor<9xf32> to tensor<9xbf16>
  %f8 = arith.truncf %x : tensor<9xf32> to tensor<9xf8E4M3FN>
  %a = arith.extf %bf16 : tensor<9xbf16> to tensor<9xf32>
  %b = arith.extf %f8 : tensor<9xf8E4M3FN> to tensor<9xf32>
  return %a, %b : tensor<9xf32>, tensor<9xf32>
}
