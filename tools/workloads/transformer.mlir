// An encoder layer of BERT-base, and attention alone: f16, batch 1, 12 heads of 64.
// As front ends emit it, each op stands alone and each product accumulates in f32.
// The weights are shaped as in torch.nn.Linear.

#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#column = affine_map<(i, j) -> (j)>
!hidden = tensor<128x768xf16>
!wide = tensor<128x768xf32>
!inner = tensor<128x3072xf16>
!heads = tensor<12x128x64xf16>
!rows = tensor<128xf32>
!vector = tensor<768xf16>
!square = tensor<768x768xf16>

func.func @bert_layer(
    %x: tensor<1x128x768xf16>,
    %query.weight: tensor<768x768xf16> {autosched.parameter},
    %query.bias: tensor<768xf16> {autosched.parameter},
    %key.weight: tensor<768x768xf16> {autosched.parameter},
    %key.bias: tensor<768xf16> {autosched.parameter},
    %value.weight: tensor<768x768xf16> {autosched.parameter},
    %value.bias: tensor<768xf16> {autosched.parameter},
    %output.weight: tensor<768x768xf16> {autosched.parameter},
    %output.bias: tensor<768xf16> {autosched.parameter},
    %norm1.weight: tensor<768xf16> {autosched.parameter},
    %norm1.bias: tensor<768xf16> {autosched.parameter},
    %up.weight: tensor<3072x768xf16> {autosched.parameter},
    %up.bias: tensor<3072xf16> {autosched.parameter},
    %down.weight: tensor<768x3072xf16> {autosched.parameter},
    %down.bias: tensor<768xf16> {autosched.parameter},
    %norm2.weight: tensor<768xf16> {autosched.parameter},
    %norm2.bias: tensor<768xf16> {autosched.parameter}) -> tensor<1x128x768xf16> {
  %tokens = tensor.collapse_shape %x [[0, 1], [2]] : tensor<1x128x768xf16> into !hidden
  %query = call @project(%tokens, %query.weight, %query.bias) : (!hidden, !square, !vector) -> !hidden
  %query.heads = call @split_heads(%query) : (!hidden) -> !heads
  %key = call @project(%tokens, %key.weight, %key.bias) : (!hidden, !square, !vector) -> !hidden
  %key.heads = call @split_heads(%key) : (!hidden) -> !heads
  %value = call @project(%tokens, %value.weight, %value.bias) : (!hidden, !square, !vector) -> !hidden
  %value.heads = call @split_heads(%value) : (!hidden) -> !heads
  %context = call @attend(%query.heads, %key.heads, %value.heads) : (!heads, !heads, !heads) -> !heads
  %merged = call @merge_heads(%context) : (!heads) -> !hidden
  %output = call @project(%merged, %output.weight, %output.bias) : (!hidden, !square, !vector) -> !hidden
  %sum1 = arith.addf %output, %tokens : !hidden
  %norm1 = call @layer_norm(%sum1, %norm1.weight, %norm1.bias) : (!hidden, !vector, !vector) -> !hidden
  %up = call @project_up(%norm1, %up.weight, %up.bias) : (!hidden, tensor<3072x768xf16>, tensor<3072xf16>) -> !inner
  %activated = call @gelu(%up) : (!inner) -> !inner
  %down = call @project_down(%activated, %down.weight, %down.bias) : (!inner, tensor<768x3072xf16>, !vector) -> !hidden
  %sum2 = arith.addf %down, %norm1 : !hidden
  %norm2 = call @layer_norm(%sum2, %norm2.weight, %norm2.bias) : (!hidden, !vector, !vector) -> !hidden
  %y = tensor.expand_shape %norm2 [[0, 1], [2]] output_shape [1, 128, 768] : !hidden into tensor<1x128x768xf16>
  return %y : tensor<1x128x768xf16>
}

func.func @attention(%query: tensor<12x128x64xf16>, %key: tensor<12x128x64xf16>, %value: tensor<12x128x64xf16>) -> !heads {
  %context = call @attend(%query, %key, %value) : (!heads, !heads, !heads) -> !heads
  return %context : !heads
}

func.func private @attend(%query: !heads, %key: !heads, %value: !heads) -> !heads {
  %columns = tensor.empty() : tensor<12x64x128xf16>
  %transposed = linalg.transpose ins(%key : tensor<12x128x64xf16>) outs(%columns : tensor<12x64x128xf16>) permutation = [0, 2, 1]
  %zeros = arith.constant dense<0.0> : tensor<12x128x128xf32>
  %scores = linalg.batch_matmul ins(%query, %transposed : tensor<12x128x64xf16>, tensor<12x64x128xf16>)
      outs(%zeros : tensor<12x128x128xf32>) -> tensor<12x128x128xf32>
  %scale = arith.constant dense<0.125> : tensor<12x128x128xf32>
  %logits = arith.mulf %scores, %scale : tensor<12x128x128xf32>
  %softmax = linalg.softmax dimension(2) ins(%logits : tensor<12x128x128xf32>) outs(%zeros : tensor<12x128x128xf32>) -> tensor<12x128x128xf32>
  %weights = arith.truncf %softmax : tensor<12x128x128xf32> to tensor<12x128x128xf16>
  %start = arith.constant dense<0.0> : tensor<12x128x64xf32>
  %product = linalg.batch_matmul ins(%weights, %value : tensor<12x128x128xf16>, tensor<12x128x64xf16>)
      outs(%start : tensor<12x128x64xf32>) -> tensor<12x128x64xf32>
  %rounded = arith.truncf %product : tensor<12x128x64xf32> to tensor<12x128x64xf16>
  return %rounded : tensor<12x128x64xf16>
}

func.func @attention_1024(%query: tensor<12x1024x64xf16>, %key: tensor<12x1024x64xf16>, %value: tensor<12x1024x64xf16>) -> tensor<12x1024x64xf16> {
  %columns = tensor.empty() : tensor<12x64x1024xf16>
  %transposed = linalg.transpose ins(%key : tensor<12x1024x64xf16>) outs(%columns : tensor<12x64x1024xf16>) permutation = [0, 2, 1]
  %zeros = arith.constant dense<0.0> : tensor<12x1024x1024xf32>
  %scores = linalg.batch_matmul ins(%query, %transposed : tensor<12x1024x64xf16>, tensor<12x64x1024xf16>)
      outs(%zeros : tensor<12x1024x1024xf32>) -> tensor<12x1024x1024xf32>
  %scale = arith.constant dense<0.125> : tensor<12x1024x1024xf32>
  %logits = arith.mulf %scores, %scale : tensor<12x1024x1024xf32>
  %softmax = linalg.softmax dimension(2) ins(%logits : tensor<12x1024x1024xf32>) outs(%zeros : tensor<12x1024x1024xf32>) -> tensor<12x1024x1024xf32>
  %weights = arith.truncf %softmax : tensor<12x1024x1024xf32> to tensor<12x1024x1024xf16>
  %start = arith.constant dense<0.0> : tensor<12x1024x64xf32>
  %product = linalg.batch_matmul ins(%weights, %value : tensor<12x1024x1024xf16>, tensor<12x1024x64xf16>)
      outs(%start : tensor<12x1024x64xf32>) -> tensor<12x1024x64xf32>
  %rounded = arith.truncf %product : tensor<12x1024x64xf32> to tensor<12x1024x64xf16>
  return %rounded : tensor<12x1024x64xf16>
}

func.func private @split_heads(%x: !hidden) -> !heads {
  %split = tensor.expand_shape %x [[0], [1, 2]] output_shape [128, 12, 64] : !hidden into tensor<128x12x64xf16>
  %empty = tensor.empty() : !heads
  %heads = linalg.transpose ins(%split : tensor<128x12x64xf16>) outs(%empty : !heads) permutation = [1, 0, 2]
  return %heads : !heads
}

func.func private @merge_heads(%heads: !heads) -> !hidden {
  %empty = tensor.empty() : tensor<128x12x64xf16>
  %tokens = linalg.transpose ins(%heads : !heads) outs(%empty : tensor<128x12x64xf16>) permutation = [1, 0, 2]
  %merged = tensor.collapse_shape %tokens [[0], [1, 2]] : tensor<128x12x64xf16> into !hidden
  return %merged : !hidden
}

func.func private @project(%x: tensor<128x768xf16>, %weight: tensor<768x768xf16>, %bias: tensor<768xf16>) -> tensor<128x768xf16> {
  %columns = tensor.empty() : tensor<768x768xf16>
  %transposed = linalg.transpose ins(%weight : tensor<768x768xf16>) outs(%columns : tensor<768x768xf16>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<128x768xf32>
  %product = linalg.matmul ins(%x, %transposed : tensor<128x768xf16>, tensor<768x768xf16>)
      outs(%zeros : tensor<128x768xf32>) -> tensor<128x768xf32>
  %rounded = arith.truncf %product : tensor<128x768xf32> to tensor<128x768xf16>
  %empty = tensor.empty() : tensor<128x768xf16>
  %biases = linalg.broadcast ins(%bias : tensor<768xf16>) outs(%empty : tensor<128x768xf16>) dimensions = [0]
  %y = arith.addf %rounded, %biases : tensor<128x768xf16>
  return %y : tensor<128x768xf16>
}

func.func private @project_up(%x: tensor<128x768xf16>, %weight: tensor<3072x768xf16>, %bias: tensor<3072xf16>) -> tensor<128x3072xf16> {
  %columns = tensor.empty() : tensor<768x3072xf16>
  %transposed = linalg.transpose ins(%weight : tensor<3072x768xf16>) outs(%columns : tensor<768x3072xf16>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<128x3072xf32>
  %product = linalg.matmul ins(%x, %transposed : tensor<128x768xf16>, tensor<768x3072xf16>)
      outs(%zeros : tensor<128x3072xf32>) -> tensor<128x3072xf32>
  %rounded = arith.truncf %product : tensor<128x3072xf32> to tensor<128x3072xf16>
  %empty = tensor.empty() : tensor<128x3072xf16>
  %biases = linalg.broadcast ins(%bias : tensor<3072xf16>) outs(%empty : tensor<128x3072xf16>) dimensions = [0]
  %y = arith.addf %rounded, %biases : tensor<128x3072xf16>
  return %y : tensor<128x3072xf16>
}

func.func private @project_down(%x: tensor<128x3072xf16>, %weight: tensor<768x3072xf16>, %bias: tensor<768xf16>) -> tensor<128x768xf16> {
  %columns = tensor.empty() : tensor<3072x768xf16>
  %transposed = linalg.transpose ins(%weight : tensor<768x3072xf16>) outs(%columns : tensor<3072x768xf16>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<128x768xf32>
  %product = linalg.matmul ins(%x, %transposed : tensor<128x3072xf16>, tensor<3072x768xf16>)
      outs(%zeros : tensor<128x768xf32>) -> tensor<128x768xf32>
  %rounded = arith.truncf %product : tensor<128x768xf32> to tensor<128x768xf16>
  %empty = tensor.empty() : tensor<128x768xf16>
  %biases = linalg.broadcast ins(%bias : tensor<768xf16>) outs(%empty : tensor<128x768xf16>) dimensions = [0]
  %y = arith.addf %rounded, %biases : tensor<128x768xf16>
  return %y : tensor<128x768xf16>
}

func.func private @gelu(%x: !inner) -> !inner {
  %half = arith.constant 0.5 : f32
  %one = arith.constant 1.0 : f32
  %root = arith.constant 0.707106769 : f32
  %empty = tensor.empty() : !inner
  %y = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel", "parallel"]}
      ins(%x : !inner) outs(%empty : !inner) {
  ^bb0(%in: f16, %out: f16):
    %wide = arith.extf %in : f16 to f32
    %scaled = arith.mulf %wide, %root : f32
    %erf = math.erf %scaled : f32
    %shifted = arith.addf %erf, %one : f32
    %halved = arith.mulf %wide, %half : f32
    %gelu = arith.mulf %halved, %shifted : f32
    %rounded = arith.truncf %gelu : f32 to f16
    linalg.yield %rounded : f16
  } -> !inner
  return %y : !inner
}

func.func private @layer_norm(%x: !hidden, %weight: !vector, %bias: !vector) -> !hidden {
  %zeros = arith.constant dense<0.0> : !rows
  %count = arith.constant dense<768.0> : !rows
  %epsilon = arith.constant dense<1.0e-12> : !rows
  %matrix = tensor.empty() : !wide
  %wide = arith.extf %x : !hidden to !wide
  %sum = linalg.reduce {arith.addf} ins(%wide : !wide) outs(%zeros : !rows) dimensions = [1]
  %mean = arith.divf %sum, %count : !rows
  %means = linalg.broadcast ins(%mean : !rows) outs(%matrix : !wide) dimensions = [1]
  %centered = arith.subf %wide, %means : !wide
  %squares = arith.mulf %centered, %centered : !wide
  %total = linalg.reduce {arith.addf} ins(%squares : !wide) outs(%zeros : !rows) dimensions = [1]
  %variance = arith.divf %total, %count : !rows
  %safe = arith.addf %variance, %epsilon : !rows
  %factor = math.rsqrt %safe : !rows
  %empty = tensor.empty() : !hidden
  %y = linalg.generic {indexing_maps = [#each, #row, #column, #column, #each], iterator_types = ["parallel", "parallel"]}
      ins(%centered, %factor, %weight, %bias : !wide, !rows, !vector, !vector) outs(%empty : !hidden) {
  ^bb0(%in: f32, %inverse: f32, %gamma: f16, %beta: f16, %out: f16):
    %scale = arith.extf %gamma : f16 to f32
    %shift = arith.extf %beta : f16 to f32
    %normal = arith.mulf %in, %inverse : f32
    %scaled = arith.mulf %normal, %scale : f32
    %shifted = arith.addf %scaled, %shift : f32
    %rounded = arith.truncf %shifted : f32 to f16
    linalg.yield %rounded : f16
  } -> !hidden
  return %y : !hidden
}
