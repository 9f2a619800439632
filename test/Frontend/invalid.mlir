// RUN: autosched-opt %s --autosched-lower-nn --split-input-file --verify-diagnostics

func.func @function_of_another_type(%x: tensor<8xi32>) -> tensor<8xi32> {
  // expected-error @+2 {{'exp' does not apply to 'i32'}}
  // expected-error @+1 {{failed to legalize}}
  %0 = nn.map exp(%x) : (tensor<8xi32>) -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// -----

func.func @too_few_operands(%x: tensor<8xf32>) {
  // expected-error @below {{needs 2 operands}}
  %0 = nn.map add(%x) : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @no_promotion(%x: tensor<8xf32>, %y: tensor<8xf16>) {
  // expected-error @below {{needs operands of one element type}}
  %0 = nn.map add(%x, %y) : (tensor<8xf32>, tensor<8xf16>) -> tensor<8xf32>
  return
}

// -----

func.func @no_broadcast(%x: tensor<4xf32>) {
  // expected-error @below {{cannot broadcast 'tensor<4xf32>' to its result}}
  %0 = nn.map neg(%x) : (tensor<4xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @no_sizes(%x: tensor<?xf32>) {
  // expected-error @below {{needs 0 symbols and 1 sizes}}
  %0 = nn.map neg(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @no_such_dimension(%x: tensor<4xf32>) {
  // expected-error @below {{needs rising dimensions below 1}}
  %0 = nn.reduce add(%x) {dims = array<i64: 1>} : (tensor<4xf32>) -> tensor<f32>
  return
}

// -----

func.func @uneven_groups(%x: tensor<1x4x8xf32>, %w: tensor<3x2x1xf32>) {
  // expected-error @below {{channels that its groups divide}}
  %0 = nn.conv(%x, %w) {strides = array<i64: 1>, dilations = array<i64: 1>, low = array<i64: 0>,
                        high = array<i64: 0>, groups = 2} : (tensor<1x4x8xf32>, tensor<3x2x1xf32>) -> tensor<1x3x8xf32>
  return
}
