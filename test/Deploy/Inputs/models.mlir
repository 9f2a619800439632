!square = tensor<12x12xf32>
!rows = tensor<?x12xf32>

func.func private @layer(%x: !rows, %w: !square) -> !rows {
  %0 = linalg.matmul ins(%x, %w : !rows, !square) outs(%x : !rows) -> !rows
  return %0 : !rows
}

// Five layers, so that three of them touch none of the caller's tensors.
func.func @layers(%w: !square {autosched.parameter}, %x: !rows) -> (!rows, !rows) {
  %t = math.tanh %w : !square
  %0 = call @layer(%x, %t) : (!rows, !square) -> !rows
  %1 = call @layer(%0, %w) : (!rows, !square) -> !rows
  %2 = call @layer(%1, %t) : (!rows, !square) -> !rows
  %3 = call @layer(%2, %w) : (!rows, !square) -> !rows
  %4 = call @layer(%3, %t) : (!rows, !square) -> !rows
  return %4, %x : !rows, !rows
}

func.func @add(%x: tensor<?xf32>, %bias: tensor<?xf32> {autosched.parameter}) -> tensor<?xf32> {
  %0 = arith.addf %x, %bias : tensor<?xf32>
  return %0 : tensor<?xf32>
}

func.func @look_up(%ids: tensor<3xi32>) -> tensor<3xf32> {
  %table = arith.constant dense<[10.0, 11.0, 12.0, 13.0]> : tensor<4xf32>
  %size = arith.constant 4 : i32
  %empty = tensor.empty() : tensor<3xf32>
  %0 = linalg.map ins(%ids : tensor<3xi32>) outs(%empty : tensor<3xf32>) (%id: i32, %out: f32) {
    %inside = arith.cmpi ult, %id, %size : i32
    cf.assert %inside, "index outside the table"
    %index = arith.index_cast %id : i32 to index
    %element = tensor.extract %table[%index] : tensor<4xf32>
    linalg.yield %element : f32
  }
  return %0 : tensor<3xf32>
}

func.func @prints(%x: f32) {
  vector.print %x : f32
  return
}
