!t = tensor<100xf32>

func.func @add(%x: !t, %w: !t {autosched.parameter}) -> !t {
  %y = arith.addf %x, %w : !t
  return %y : !t
}

func.func private @scale(%x: !t, %s: f32) -> !t {
  %factors = tensor.splat %s : !t
  %y = arith.mulf %x, %factors : !t
  return %y : !t
}

func.func @scalars(%x: !t, %s: f32) -> (!t, f32, i32) {
  %y = call @scale(%x, %s) : (!t, f32) -> !t
  %seven = arith.constant 7 : i32
  return %y, %s, %seven : !t, f32, i32
}

func.func @gather(%indices: tensor<100xi32>) -> !t {
  %table = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %empty = tensor.empty() : !t
  %y = linalg.map ins(%indices : tensor<100xi32>) outs(%empty : !t) (%index: i32, %out: f32) {
    %i = arith.index_cast %index : i32 to index
    %x = tensor.extract %table[%i] : tensor<4xf32>
    linalg.yield %x : f32
  }
  return %y : !t
}

func.func @constants() -> (tensor<3xi1>, tensor<2x2xf16>, tensor<2xindex>, tensor<0xf32>) {
  %bits = arith.constant dense<[true, false, true]> : tensor<3xi1>
  %splat = arith.constant dense<1.5> : tensor<2x2xf16>
  %wide = arith.constant dense<[-1, 5000000000]> : tensor<2xindex>
  %none = tensor.empty() : tensor<0xf32>
  return %bits, %splat, %wide, %none : tensor<3xi1>, tensor<2x2xf16>, tensor<2xindex>, tensor<0xf32>
}

func.func @host_code(%x: !t, %s: f32) -> !t {
  %square = arith.mulf %s, %s : f32
  %y = call @scale(%x, %square) : (!t, f32) -> !t
  return %y : !t
}
