// RUN: autosched-opt %s --split-input-file --autosched-plan --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @f_sizes
// CHECK: cf.assert %{{.*}}, "at most 6 rows"
func.func @f(%x: tensor<?x4xf32>) -> tensor<?x4xf32> attributes {
    autosched.requires = affine_map<()[s0] -> (6 - s0)>,
    autosched.messages = ["at most 6 rows"]} {
  return %x : tensor<?x4xf32>
}

// -----

// expected-error @below {{must be a map of 1 symbols, with a string in autosched.messages for each result}}
func.func @f(%x: tensor<?x4xf32>) -> tensor<?x4xf32> attributes {
    autosched.requires = affine_map<()[s0, s1] -> (s1 - s0)>,
    autosched.messages = ["fewer rows"]} {
  return %x : tensor<?x4xf32>
}
