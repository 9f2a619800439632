func.func @square(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %zero = arith.constant dense<0.0> : tensor<2x2xf32>
  %y = linalg.matmul ins(%x, %x : tensor<2x2xf32>, tensor<2x2xf32>)
                     outs(%zero : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// Gives 22.
func.func @main() -> f32 {
  %x = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = call @square(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %one = arith.constant 1 : index
  %last = tensor.extract %y[%one, %one] : tensor<2x2xf32>
  return %last : f32
}
