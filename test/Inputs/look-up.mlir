// With zero weights this gives x[x], and fails unless x holds 0 to 7.
!ids = tensor<8xi32>
!row = tensor<8xf32>
!square = tensor<8x8xf32>
func.func private @look_up(%table: !row, %ids: !ids) -> !row {
  %size = arith.constant 8 : i32
  %0 = linalg.map ins(%ids : !ids) outs(%table : !row) (%id: i32, %out: f32) {
    %inside = arith.cmpi ult, %id, %size : i32
    cf.assert %inside, "index outside the table"
    %index = arith.index_cast %id : i32 to index
    %element = tensor.extract %table[%index] : !row
    linalg.yield %element : f32
  }
  return %0 : !row
}
func.func private @layer(%w: !square, %x: !row) -> !row {
  %0 = linalg.matvec ins(%w, %x : !square, !row) outs(%x : !row) -> !row
  return %0 : !row
}
// The lookup lies among steps that are replayed as a graph.
func.func @f(%x: !row, %w: !square {autosched.parameter}) -> !row {
  %0 = call @layer(%w, %x) : (!square, !row) -> !row
  %1 = call @layer(%w, %0) : (!square, !row) -> !row
  %2 = call @layer(%w, %1) : (!square, !row) -> !row
  %ids = arith.fptosi %2 : !row to !ids
  %3 = call @look_up(%1, %ids) : (!row, !ids) -> !row
  %4 = call @layer(%w, %3) : (!square, !row) -> !row
  %5 = call @layer(%w, %4) : (!square, !row) -> !row
  %6 = call @layer(%w, %5) : (!square, !row) -> !row
  return %6 : !row
}
