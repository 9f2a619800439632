// What scheduling could make of original.mlir, given ../../Plan/Inputs/kernels.mlir.

!t = tensor<100xf32>

func.func @add(%x: !t, %w: !t {autosched.parameter}) -> !t {
  %y = autosched.launch @add_module::@add(%x, %w) : (!t, !t) -> !t
  return %y : !t
}

func.func @scalars(%x: !t, %s: f32) -> (!t, f32, i32) {
  %boxed = tensor.from_elements %s : tensor<f32>
  %y = autosched.launch @scale_module::@scale(%x, %boxed) : (!t, tensor<f32>) -> !t
  %same = tensor.extract %boxed[] : tensor<f32>
  %seven = arith.constant 7 : i32
  return %y, %same, %seven : !t, f32, i32
}

func.func @gather(%indices: tensor<100xi32>) -> !t {
  %table = arith.constant dense_resource<table> : tensor<4xf32>
  %y = autosched.launch @gather_module::@gather(%table, %indices)
      : (tensor<4xf32>, tensor<100xi32>) -> !t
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
  %boxed = tensor.from_elements %square : tensor<f32>
  %y = autosched.launch @scale_module::@scale(%x, %boxed) : (!t, tensor<f32>) -> !t
  return %y : !t
}

{-# dialect_resources: {builtin: {table: "0x040000000000803F000000400000404000008040"}} #-}
