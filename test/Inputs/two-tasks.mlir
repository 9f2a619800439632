// A matrix product, called twice, and a map.
func.func @layers(%x: tensor<24x32xf32>, %w: tensor<32x32xf32> {autosched.parameter})
    -> tensor<24x32xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<24x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<24x32xf32>) -> tensor<24x32xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<24x32xf32>, tensor<32x32xf32>)
                     outs(%zeros : tensor<24x32xf32>) -> tensor<24x32xf32>
  %1 = linalg.matmul ins(%0, %w : tensor<24x32xf32>, tensor<32x32xf32>)
                     outs(%zeros : tensor<24x32xf32>) -> tensor<24x32xf32>
  return %1 : tensor<24x32xf32>
}

func.func @sum(%a: tensor<1000xf32>, %b: tensor<1000xf32>) -> tensor<1000xf32> {
  %empty = tensor.empty() : tensor<1000xf32>
  %0 = linalg.add ins(%a, %b : tensor<1000xf32>, tensor<1000xf32>)
                  outs(%empty : tensor<1000xf32>) -> tensor<1000xf32>
  return %0 : tensor<1000xf32>
}
