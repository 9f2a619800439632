!t = tensor<100xf32>

func.func private @printMemrefF32(tensor<*xf32>)

func.func @double(%x: !t, %w: !t {autosched.parameter}) -> !t {
  %twice = autosched.launch @add_module::@add(%w, %w) : (!t, !t) -> !t
  %y = autosched.launch @add_module::@add(%x, %twice) : (!t, !t) -> !t
  return %y : !t
}

// Starts from 1, and three times adds 2 * 0.5 and multiplies by the step.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %ones = arith.constant dense<1.0> : !t
  %halves = arith.constant dense<0.5> : !t
  %y = scf.for %step = %c1 to %c4 step %c1 iter_args(%x = %ones) -> !t {
    %integer = arith.index_cast %step : index to i32
    %real = arith.sitofp %integer : i32 to f32
    %factor = tensor.from_elements %real : tensor<f32>
    %sum = func.call @double(%x, %halves) : (!t, !t) -> !t
    %product = autosched.launch @scale_module::@scale(%sum, %factor) : (!t, tensor<f32>) -> !t
    %first = tensor.extract %product[%c1] : !t
    vector.print %first : f32
    scf.yield %product : !t
  }
  %tail = tensor.extract_slice %y[97] [3] [1] : !t to tensor<3xf32>
  %unranked = tensor.cast %tail : tensor<3xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()
  return
}
