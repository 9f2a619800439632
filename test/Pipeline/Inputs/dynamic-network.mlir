// A classifier for any number of images of any size.
!images = tensor<?x?x?x4xf32>
!pooled = tensor<?x4xf32>
!scores = tensor<?x10xf32>
!filter = tensor<3x3x4x4xf32>

func.func private @block(%x: !images, %w: !filter) -> !images {
  %zero = arith.constant 0.0 : f32
  %padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %i: index, %j: index, %c: index):
    tensor.yield %zero : f32
  } : !images to !images
  %0 = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : !images, !filter) outs(%x : !images) -> !images
  %1 = math.tanh %0 : !images
  return %1 : !images
}

func.func @main(%x: !images, %w0: !filter {autosched.parameter}, %w1: !filter {autosched.parameter},
                %w2: tensor<4x10xf32> {autosched.parameter}) -> !scores {
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %x, %c0 : !images
  %0 = call @block(%x, %w0) : (!images, !filter) -> !images
  %1 = call @block(%0, %w1) : (!images, !filter) -> !images
  %no_sums = tensor.splat %zero[%batch] : !pooled
  %sums = linalg.reduce { arith.addf } ins(%1 : !images) outs(%no_sums : !pooled) dimensions = [1, 2]
  %no_scores = tensor.splat %zero[%batch] : !scores
  %logits = linalg.matmul ins(%sums, %w2 : !pooled, tensor<4x10xf32>) outs(%no_scores : !scores) -> !scores
  %scores = linalg.softmax dimension(1) ins(%logits : !scores) outs(%no_scores : !scores) -> !scores
  return %scores : !scores
}
