!log = tensor<6x4xf32>
!row = tensor<4xf32>

// Appends the sum so far to the caller's log.
func.func @record(%count: tensor<i64> {autosched.state}, %log: !log, %x: !row, %sum: !row {autosched.state})
    -> (tensor<i64> {autosched.updates = 0}, !log {autosched.updates = 1}, !row {autosched.updates = 3},
        tensor<4x4xf32>) {
  %one = arith.constant dense<1> : tensor<i64>
  %next = arith.addi %count, %one : tensor<i64>
  %total = arith.addf %sum, %x : !row
  %new = autosched.scatter %total into %log at (d0)[s0] -> (s0, d0) with [%count]
      {index_maps = [affine_map<(d0) -> ()>], checked} : !row, tensor<i64> into !log
  %zeros = arith.constant dense<0.0> : tensor<4x4xf32>
  %gram = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>,
                       affine_map<(m, n, k) -> (m, n)>]
      ins(%new, %new : !log, !log) outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  %square = linalg.matmul ins(%gram, %gram : tensor<4x4xf32>, tensor<4x4xf32>)
                          outs(%zeros : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %next, %new, %total, %square : tensor<i64>, !log, !row, tensor<4x4xf32>
}
