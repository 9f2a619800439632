// RUN: autosched-opt %s --autosched-prepare --autosched-partition --split-input-file | FileCheck %s

#all = affine_map<(n, k) -> (n, k)>
#row = affine_map<(n, k) -> (n)>
#x = affine_map<(m, n, k) -> (m, k)>
#w = affine_map<(m, n, k) -> (n, k)>
#y = affine_map<(m, n, k) -> (m, n)>

// Bytes that lie along the reduction are read in place, and nothing runs once.
// CHECK-LABEL: func.func @bytes
// CHECK-NEXT: call @matmul_8x64x128
// CHECK-NEXT: return
// CHECK: func.func private @matmul_8x64x128{{.*}}tensor<64x128xi8>
// CHECK: autosched.unpacks
func.func @bytes(%x: tensor<8x128xf32>, %codes: tensor<64x128xi8> {autosched.parameter},
    %scales: tensor<64xf32> {autosched.parameter}, %y: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %empty = tensor.empty() : tensor<64x128xf32>
  %w = linalg.generic {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
      ins(%codes, %scales : tensor<64x128xi8>, tensor<64xf32>) outs(%empty : tensor<64x128xf32>) {
  ^bb0(%code: i8, %scale: f32, %out: f32):
    %real = arith.sitofp %code : i8 to f32
    %scaled = arith.mulf %real, %scale : f32
    linalg.yield %scaled : f32
  } -> tensor<64x128xf32>
  %0 = linalg.matmul indexing_maps = [#x, #w, #y] ins(%x, %w : tensor<8x128xf32>, tensor<64x128xf32>)
      outs(%y : tensor<8x64xf32>) -> tensor<8x64xf32>
  return %0 : tensor<8x64xf32>
}

// -----

// Only 4 bits of each code count, and those are stored side by side along k.
// CHECK-LABEL: func.func @loose_nibbles
// CHECK-NEXT: call {{.*}} : (tensor<128x64xi8>) -> tensor<64x16xi32>
// CHECK-NEXT: call @matmul_8x64x128{{.*}}tensor<64x16xi32>
func.func @loose_nibbles(%x: tensor<8x128xf32>, %codes: tensor<128x64xi8> {autosched.parameter},
    %y: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %mask = arith.constant dense<15> : tensor<128x64xi8>
  %low = arith.andi %codes, %mask : tensor<128x64xi8>
  %w = arith.sitofp %low : tensor<128x64xi8> to tensor<128x64xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<8x128xf32>, tensor<128x64xf32>)
      outs(%y : tensor<8x64xf32>) -> tensor<8x64xf32>
  return %0 : tensor<8x64xf32>
}

// -----

// A function that is costly to repeat still runs once.
// CHECK-LABEL: func.func @costly
// CHECK-NEXT: call {{.*}} -> tensor<128x64xf32>
// CHECK-NOT: autosched.unpacks
func.func @costly(%x: tensor<8x128xf32>, %codes: tensor<128x64xi8> {autosched.parameter},
    %y: tensor<8x64xf32>) -> tensor<8x64xf32> {
  %real = arith.sitofp %codes : tensor<128x64xi8> to tensor<128x64xf32>
  %w = math.tanh %real : tensor<128x64xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<8x128xf32>, tensor<128x64xf32>)
      outs(%y : tensor<8x64xf32>) -> tensor<8x64xf32>
  return %0 : tensor<8x64xf32>
}
