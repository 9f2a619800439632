// RUN: autosched-opt %s --split-input-file --autosched-prepare --verify-diagnostics

!t = tensor<4xf32>
// expected-error @below {{autosched.updates of result 0 must name an argument by its position}}
func.func @missing(%x: !t) -> (!t {autosched.updates = 1}) {
  return %x : !t
}

// expected-error @below {{must name a tensor of the result's type}}
func.func @other_type(%x: !t, %y: tensor<5xf32>) -> (!t {autosched.updates = 1}) {
  return %x : !t
}

// expected-error @below {{must name no parameter; mark the argument autosched.state}}
func.func @parameter(%x: !t {autosched.parameter}) -> (!t {autosched.updates = 0}) {
  return %x : !t
}

// expected-error @below {{of result 1 must name an argument that no other result does}}
func.func @twice(%x: !t) -> (!t {autosched.updates = 0}, !t {autosched.updates = 0}) {
  return %x, %x : !t, !t
}

// expected-error @below {{argument 0 is marked autosched.state, but no result updates it}}
func.func @never(%x: !t {autosched.state}) -> !t {
  return %x : !t
}

// -----

func.func @shifted_index(%x: tensor<4xf32>, %all: tensor<8xf32>, %i: tensor<4xi32>) -> tensor<8xf32> {
  // expected-error @below {{needs s0 alone as one result}}
  %y = autosched.scatter %x into %all at (d0)[s0] -> (s0 + 1) with [%i]
      {index_maps = [affine_map<(d0) -> (d0)>]} : tensor<4xf32>, tensor<4xi32> into tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

func.func @few_indices(%x: tensor<4xf32>, %all: tensor<8xf32>, %i: tensor<3xi32>) -> tensor<8xf32> {
  // expected-error @below {{has too few indices in 'tensor<3xi32>'}}
  %y = autosched.scatter %x into %all at (d0)[s0] -> (s0) with [%i]
      {index_maps = [affine_map<(d0) -> (d0)>]} : tensor<4xf32>, tensor<3xi32> into tensor<8xf32>
  return %y : tensor<8xf32>
}
