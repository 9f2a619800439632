// Three of ResNet-50's convolutions at batch 8: NHWC, f16 with f32 results.
// Filters are f, kh, kw, c.

func.func @conv_56x56x64_64_k3s1_f16(%image: tensor<8x56x56x64xf16>, %filter: tensor<64x3x3x64xf16>) -> tensor<8x56x56x64xf32> {
  %border = arith.constant 0.0 : f16
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %border : f16
  } : tensor<8x56x56x64xf16> to tensor<8x58x58x64xf16>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x56x56x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x56x56x64xf32>) -> tensor<8x56x56x64xf32>
  %result = linalg.conv_2d_nhwc_fhwc
      ins(%padded, %filter : tensor<8x58x58x64xf16>, tensor<64x3x3x64xf16>)
      outs(%zeros : tensor<8x56x56x64xf32>) -> tensor<8x56x56x64xf32>
  return %result : tensor<8x56x56x64xf32>
}

func.func @conv_14x14x256_256_k3s1_f16(%image: tensor<8x14x14x256xf16>, %filter: tensor<256x3x3x256xf16>) -> tensor<8x14x14x256xf32> {
  %border = arith.constant 0.0 : f16
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %border : f16
  } : tensor<8x14x14x256xf16> to tensor<8x16x16x256xf16>
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x14x14x256xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x14x14x256xf32>) -> tensor<8x14x14x256xf32>
  %result = linalg.conv_2d_nhwc_fhwc
      ins(%padded, %filter : tensor<8x16x16x256xf16>, tensor<256x3x3x256xf16>)
      outs(%zeros : tensor<8x14x14x256xf32>) -> tensor<8x14x14x256xf32>
  return %result : tensor<8x14x14x256xf32>
}

func.func @conv_14x14x1024_256_k1s1_f16(%image: tensor<8x14x14x1024xf16>, %filter: tensor<256x1x1x1024xf16>) -> tensor<8x14x14x256xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8x14x14x256xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<8x14x14x256xf32>) -> tensor<8x14x14x256xf32>
  %result = linalg.conv_2d_nhwc_fhwc
      ins(%image, %filter : tensor<8x14x14x1024xf16>, tensor<256x1x1x1024xf16>)
      outs(%zeros : tensor<8x14x14x256xf32>) -> tensor<8x14x14x256xf32>
  return %result : tensor<8x14x14x256xf32>
}
