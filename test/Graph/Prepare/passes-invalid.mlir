// RUN: autosched-opt %s --autosched-fuse-elementwise --verify-diagnostics

func.func @scaled(%x: tensor<8xf32>, %scale: f32) -> tensor<8xf32> {
  // expected-error @below {{'linalg.fill' cannot become a task as it is; run --autosched-prepare first}}
  %0 = linalg.fill ins(%scale : f32) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
