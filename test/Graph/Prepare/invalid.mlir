// RUN: autosched-opt %s --autosched-prepare --split-input-file --verify-diagnostics

func.func @unranked(%x: tensor<*xf32>) -> tensor<*xf32> {
  // expected-error @below {{'math.exp' works on 'tensor<*xf32>', but tensors must have a rank}}
  %0 = math.exp %x : tensor<*xf32>
  return %0 : tensor<*xf32>
}

func.func @encoded(%x: tensor<4xf32, "tiled">) -> tensor<4xf32, "tiled"> {
  // expected-error @below {{but tensor encodings are not supported}}
  %0 = math.exp %x : tensor<4xf32, "tiled">
  return %0 : tensor<4xf32, "tiled">
}

func.func @integer_softmax(%x: tensor<4xi32>) -> tensor<4xi32> {
  // expected-error @below {{'linalg.softmax' needs one float type for its input and its result}}
  %0 = linalg.softmax dimension(0) ins(%x : tensor<4xi32>) outs(%x : tensor<4xi32>) -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

func.func @only_checks(%x: tensor<4xi1>) {
  // expected-error @below {{'linalg.generic' has no result, which a kernel needs}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%x : tensor<4xi1>) {
  ^bb0(%holds: i1):
    cf.assert %holds, "all hold"
    linalg.yield
  }
  return
}

// -----

func.func private @external(f32) -> f32

func.func @call_in_body(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %out: f32) {
    // expected-error @below {{'func.call' may have side effects, so it cannot run in a kernel}}
    %1 = func.call @external(%a) : (f32) -> f32
    linalg.yield %1 : f32
  }
  return %0 : tensor<4xf32>
}

module {
  module @inner {
    func.func @nested(%x: tensor<4xf32>) -> tensor<4xf32> {
      // expected-error @below {{'math.exp' must be in a func.func of the top-level module}}
      %0 = math.exp %x : tensor<4xf32>
      return %0 : tensor<4xf32>
    }
  }
}

// -----

func.func @size_from_a_number(%n: index) -> tensor<?xf32> {
  %one = arith.constant 1.0 : f32
  // expected-error @below {{has a size or an offset that does not follow from the shapes of tensors}}
  %empty = tensor.empty(%n) : tensor<?xf32>
  %0 = linalg.fill ins(%one : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
