// RUN: autosched-opt %s --autosched-prepare --verify-diagnostics

func.func @prefixes(%x: tensor<8xf32>) -> tensor<f32> {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zero = arith.constant dense<0.0> : tensor<f32>
  %0 = scf.for %n = %c1 to %c8 step %c1 iter_args(%sum = %zero) -> tensor<f32> {
    // expected-error @below {{has a size or an offset that does not follow from the shapes of tensors}}
    %prefix = tensor.extract_slice %x[0] [%n] [1] : tensor<8xf32> to tensor<?xf32>
    %next = linalg.reduce {arith.addf} ins(%prefix : tensor<?xf32>) outs(%sum : tensor<f32>) dimensions = [0]
    scf.yield %next : tensor<f32>
  }
  return %0 : tensor<f32>
}
