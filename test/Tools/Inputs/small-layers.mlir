// Small functions in the forms of tools/workloads; small-tasks.tsv describes them.

#nhwc = affine_map<(n, h, w, c) -> (n, h, w, c)>
#channel = affine_map<(n, h, w, c) -> (c)>

func.func @task_0(%x: tensor<64xf32>) -> tensor<64xf32> {
  %sum = arith.addf %x, %x : tensor<64xf32>
  return %sum : tensor<64xf32>
}

func.func @task_1(
    %x: tensor<1x9x7x4xf32>,
    %w: tensor<3x3x4x8xf32> {autosched.parameter},
    %residual: tensor<1x5x4x8xf32>,
    %scale: tensor<8xf32> {autosched.parameter},
    %bias: tensor<8xf32> {autosched.parameter}) -> tensor<1x5x4x8xf32> {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %v: index, %c: index):
    tensor.yield %zero : f32
  } : tensor<1x9x7x4xf32> to tensor<1x11x9x4xf32>
  %empty = tensor.empty() : tensor<1x5x4x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x5x4x8xf32>) -> tensor<1x5x4x8xf32>
  %conv = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%padded, %w : tensor<1x11x9x4xf32>, tensor<3x3x4x8xf32>)
      outs(%zeros : tensor<1x5x4x8xf32>) -> tensor<1x5x4x8xf32>
  %result = linalg.generic {indexing_maps = [#nhwc, #nhwc, #channel, #channel, #nhwc],
                            iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%conv, %residual, %scale, %bias
          : tensor<1x5x4x8xf32>, tensor<1x5x4x8xf32>, tensor<8xf32>, tensor<8xf32>)
      outs(%empty : tensor<1x5x4x8xf32>) {
  ^bb0(%a: f32, %r: f32, %s: f32, %b: f32, %out: f32):
    %0 = arith.addf %a, %r : f32
    %1 = arith.mulf %0, %s : f32
    %2 = arith.addf %1, %b : f32
    %3 = arith.maximumf %2, %zero : f32
    linalg.yield %3 : f32
  } -> tensor<1x5x4x8xf32>
  return %result : tensor<1x5x4x8xf32>
}

func.func @product(%a: tensor<24x512xf32>, %b: tensor<512x40xf32>) -> tensor<24x40xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<24x40xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<24x40xf32>) -> tensor<24x40xf32>
  %c = linalg.matmul ins(%a, %b : tensor<24x512xf32>, tensor<512x40xf32>)
      outs(%zeros : tensor<24x40xf32>) -> tensor<24x40xf32>
  return %c : tensor<24x40xf32>
}
