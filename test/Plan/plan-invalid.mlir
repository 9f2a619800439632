// RUN: autosched-opt %s --autosched-plan --split-input-file --verify-diagnostics

func.func private @task(%x: tensor<4xf32>) -> tensor<4xf32>
    attributes {autosched.task = #autosched.task<weight = 1, flops = 4>} {
  // expected-error @below {{task @task still holds 'linalg.exp'; apply its schedule with --autosched-apply before planning}}
  %y = linalg.exp ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

// expected-error @below {{@twice is already planned}}
func.func @twice() attributes {autosched.signature = () -> ()} {
  return
}

// -----

// expected-error @below {{takes the buffers of @huge past the limit of 2^60 bytes}}
func.func @huge(%x: tensor<4294967296x4294967296xf32>) {
  return
}
