// What tools/self-test.py checks on a GPU: each kind of kernel and each element
// type, in sizes that no tile divides.

func.func @matmul_f32(%a: tensor<260x132xf32>, %b: tensor<132x252xf32>) -> tensor<260x252xf32> {
  %zero = arith.constant dense<0.0> : tensor<260x252xf32>
  %c = linalg.matmul ins(%a, %b : tensor<260x132xf32>, tensor<132x252xf32>)
                     outs(%zero : tensor<260x252xf32>) -> tensor<260x252xf32>
  return %c : tensor<260x252xf32>
}

func.func @matmul_long_sum(%a: tensor<7x4099xf32>, %b: tensor<4099x33xf32>) -> tensor<7x33xf32> {
  %zero = arith.constant dense<0.0> : tensor<7x33xf32>
  %c = linalg.matmul ins(%a, %b : tensor<7x4099xf32>, tensor<4099x33xf32>)
                     outs(%zero : tensor<7x33xf32>) -> tensor<7x33xf32>
  return %c : tensor<7x33xf32>
}

func.func @matmul_f16(%a: tensor<100x136xf16>, %b: tensor<136x72xf16>) -> tensor<100x72xf32> {
  %zero = arith.constant dense<0.0> : tensor<100x72xf32>
  %c = linalg.matmul ins(%a, %b : tensor<100x136xf16>, tensor<136x72xf16>)
                     outs(%zero : tensor<100x72xf32>) -> tensor<100x72xf32>
  return %c : tensor<100x72xf32>
}

func.func @matmul_bf16(%a: tensor<100x136xbf16>, %b: tensor<136x72xbf16>) -> tensor<100x72xf32> {
  %zero = arith.constant dense<0.0> : tensor<100x72xf32>
  %c = linalg.matmul ins(%a, %b : tensor<100x136xbf16>, tensor<136x72xbf16>)
                     outs(%zero : tensor<100x72xf32>) -> tensor<100x72xf32>
  return %c : tensor<100x72xf32>
}

func.func @matmul_f64(%a: tensor<37x43xf64>, %b: tensor<43x41xf64>) -> tensor<37x41xf64> {
  %zero = arith.constant dense<0.0> : tensor<37x41xf64>
  %c = linalg.matmul ins(%a, %b : tensor<37x43xf64>, tensor<43x41xf64>)
                     outs(%zero : tensor<37x41xf64>) -> tensor<37x41xf64>
  return %c : tensor<37x41xf64>
}

func.func @matmul_i8(%a: tensor<100x136xi8>, %b: tensor<136x72xi8>) -> tensor<100x72xi32> {
  %zero = arith.constant dense<0> : tensor<100x72xi32>
  %c = linalg.matmul ins(%a, %b : tensor<100x136xi8>, tensor<136x72xi8>)
                     outs(%zero : tensor<100x72xi32>) -> tensor<100x72xi32>
  return %c : tensor<100x72xi32>
}

func.func @convolution(%image: tensor<1x27x27x24xf32>,
                       %weights: tensor<3x3x24x40xf32> {autosched.parameter}) -> tensor<1x27x27x40xf32> {
  %fill = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %fill : f32
  } : tensor<1x27x27x24xf32> to tensor<1x29x29x24xf32>
  %zero = arith.constant dense<0.0> : tensor<1x27x27x40xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %weights : tensor<1x29x29x24xf32>, tensor<3x3x24x40xf32>)
                                outs(%zero : tensor<1x27x27x40xf32>) -> tensor<1x27x27x40xf32>
  return %y : tensor<1x27x27x40xf32>
}

func.func @softmax(%x: tensor<50x1001xf32>) -> tensor<50x1001xf32> {
  %empty = tensor.empty() : tensor<50x1001xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<50x1001xf32>)
                      outs(%empty : tensor<50x1001xf32>) -> tensor<50x1001xf32>
  return %y : tensor<50x1001xf32>
}

func.func @sum_i64(%x: tensor<100003xi64>) -> tensor<i64> {
  %start = arith.constant dense<5000000000> : tensor<i64>
  %y = linalg.reduce { arith.addi } ins(%x : tensor<100003xi64>) outs(%start : tensor<i64>) dimensions = [0]
  return %y : tensor<i64>
}

func.func @transpose(%x: tensor<515x300xf16>) -> tensor<300x515xf16> {
  %empty = tensor.empty() : tensor<300x515xf16>
  %y = linalg.transpose ins(%x : tensor<515x300xf16>) outs(%empty : tensor<300x515xf16>) permutation = [1, 0]
  return %y : tensor<300x515xf16>
}

func.func @math(%x: tensor<4099xf32>) -> tensor<4099xf32> {
  %exp = math.exp %x : tensor<4099xf32>
  %root = math.sqrt %exp : tensor<4099xf32>
  %sin = math.sin %root : tensor<4099xf32>
  %tanh = math.tanh %x : tensor<4099xf32>
  %y = arith.divf %tanh, %sin : tensor<4099xf32>
  return %y : tensor<4099xf32>
}
