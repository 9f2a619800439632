// RUN: autosched-opt %s --autosched-prepare --autosched-partition | FileCheck %s

// The first task of @host is this one, spelled differently.
// CHECK: func private @existing({{.*}}weight = 1, flops = 24>
func.func private @existing(%p: tensor<8xf32>, %q: tensor<8xf32>) -> tensor<8xf32>
    attributes {autosched.task = #autosched.task<weight = 0, flops = 24>} {
  %empty = tensor.empty() : tensor<8xf32> loc("elsewhere")
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%p, %q : tensor<8xf32>, tensor<8xf32>) outs(%empty : tensor<8xf32>) attrs = {autosched.root, torch.note} {
  ^bb0(%a: f32, %b: f32, %out: f32):
    %second = math.tanh %b : f32
    %first = math.exp %a : f32
    %1 = arith.subf %first, %second : f32
    linalg.yield %1 : f32
  } -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: func @host
// CHECK-NEXT:    call @existing(%arg0, %arg1)
func.func @host(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = math.exp %x : tensor<8xf32>
  %1 = math.tanh %y : tensor<8xf32>
  %2 = arith.subf %0, %1 : tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: func @other_flags
// CHECK-NEXT:    call @map_8_exp_tanh_sub(%arg0, %arg1)
func.func @other_flags(%x: tensor<8xf32>, %y: tensor<8xf32>) -> tensor<8xf32> {
  %0 = math.exp %x : tensor<8xf32>
  %1 = math.tanh %y : tensor<8xf32>
  %2 = arith.subf %0, %1 fastmath<nnan> : tensor<8xf32>
  return %2 : tensor<8xf32>
}
