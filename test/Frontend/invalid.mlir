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

// -----

func.func @scan_by_a_difference(%x: tensor<8xf32>) {
  // expected-error @below {{needs add, mul, min or max}}
  %0 = nn.scan sub(%x) {dim = 0} : (tensor<8xf32>) -> tensor<8xf32>
  return
}

// -----

func.func @sort_of_too_many(%x: tensor<2147483648xf32>, %n: index) {
  // expected-error @below {{needs from 1 to 2^30 elements along its dimension}}
  %0:2 = nn.sort(%x) with [%n] {dim = 0}
      : (tensor<2147483648xf32>) -> (tensor<4xf32>, tensor<4xi64>)
  return
}

// -----

func.func @scatter_with_too_few_indices(%x: tensor<8xf32>, %at: tensor<2xi64>,
                                        %y: tensor<3xf32>, %n: index) {
  // expected-error @below {{needs an integer for each update along its dimension}}
  %0 = nn.scatter add(%x, %at, %y) with [%n] {dim = 0}
      : (tensor<8xf32>, tensor<2xi64>, tensor<3xf32>) -> tensor<8xf32>
  return
}
