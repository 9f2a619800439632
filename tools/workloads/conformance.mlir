// What tools/self-test.py checks on a GPU: each kind of kernel and each element
// type, in sizes that no tile divides, and a kernel for each erratum.

func.func @matmul_f32(%a: tensor<260x132xf32>, %b: tensor<132x252xf32>) -> tensor<260x252xf32> {
  %zero = arith.constant dense<0.0> : tensor<260x252xf32>
  %c = linalg.matmul ins(%a, %b : tensor<260x132xf32>, tensor<132x252xf32>)
                     outs(%zero : tensor<260x252xf32>) -> tensor<260x252xf32>
  return %c : tensor<260x252xf32>
}

func.func @matmul_long_sum(%a: tensor<7x4099xf32>, %b: tensor<4099x33xf32>) -> tensor<7x33xf32> {
  %zero = arith.constant dense<0.0> : tensor<7x33xf32>
  %c = linalg.matmul ins(%a, %b : tensor<7x4099xf32>, tensor<4099x33xf32>)
                     outs(%zero : tensor<7x33xf32>) -> tensor<7x33xf32>
  return %c : tensor<7x33xf32>
}

func.func @matmul_f16(%a: tensor<100x136xf16>, %b: tensor<136x72xf16>) -> tensor<100x72xf32> {
  %zero = arith.constant dense<0.0> : tensor<100x72xf32>
  %c = linalg.matmul ins(%a, %b : tensor<100x136xf16>, tensor<136x72xf16>)
                     outs(%zero : tensor<100x72xf32>) -> tensor<100x72xf32>
  return %c : tensor<100x72xf32>
}

func.func @matmul_bf16(%a: tensor<100x136xbf16>, %b: tensor<136x72xbf16>) -> tensor<100x72xf32> {
  %zero = arith.constant dense<0.0> : tensor<100x72xf32>
  %c = linalg.matmul ins(%a, %b : tensor<100x136xbf16>, tensor<136x72xbf16>)
                     outs(%zero : tensor<100x72xf32>) -> tensor<100x72xf32>
  return %c : tensor<100x72xf32>
}

func.func @matmul_f64(%a: tensor<37x43xf64>, %b: tensor<43x41xf64>) -> tensor<37x41xf64> {
  %zero = arith.constant dense<0.0> : tensor<37x41xf64>
  %c = linalg.matmul ins(%a, %b : tensor<37x43xf64>, tensor<43x41xf64>)
                     outs(%zero : tensor<37x41xf64>) -> tensor<37x41xf64>
  return %c : tensor<37x41xf64>
}

func.func @matmul_i8(%a: tensor<100x136xi8>, %b: tensor<136x72xi8>) -> tensor<100x72xi32> {
  %zero = arith.constant dense<0> : tensor<100x72xi32>
  %c = linalg.matmul ins(%a, %b : tensor<100x136xi8>, tensor<136x72xi8>)
                     outs(%zero : tensor<100x72xi32>) -> tensor<100x72xi32>
  return %c : tensor<100x72xi32>
}

func.func @convolution(%image: tensor<1x27x27x24xf32>,
                       %weights: tensor<3x3x24x40xf32> {autosched.parameter}) -> tensor<1x27x27x40xf32> {
  %fill = arith.constant 0.0 : f32
  %padded = tensor.pad %image low[0, 1, 1, 0] high[0, 1, 1, 0] {
  ^bb0(%n: index, %h: index, %w: index, %c: index):
    tensor.yield %fill : f32
  } : tensor<1x27x27x24xf32> to tensor<1x29x29x24xf32>
  %zero = arith.constant dense<0.0> : tensor<1x27x27x40xf32>
  %y = linalg.conv_2d_nhwc_hwcf ins(%padded, %weights : tensor<1x29x29x24xf32>, tensor<3x3x24x40xf32>)
                                outs(%zero : tensor<1x27x27x40xf32>) -> tensor<1x27x27x40xf32>
  return %y : tensor<1x27x27x40xf32>
}

func.func @softmax(%x: tensor<50x1001xf32>) -> tensor<50x1001xf32> {
  %empty = tensor.empty() : tensor<50x1001xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<50x1001xf32>)
                      outs(%empty : tensor<50x1001xf32>) -> tensor<50x1001xf32>
  return %y : tensor<50x1001xf32>
}

func.func @sum_i64(%x: tensor<100003xi64>) -> tensor<i64> {
  %start = arith.constant dense<5000000000> : tensor<i64>
  %y = linalg.reduce { arith.addi } ins(%x : tensor<100003xi64>) outs(%start : tensor<i64>) dimensions = [0]
  return %y : tensor<i64>
}

func.func @transpose(%x: tensor<515x300xf16>) -> tensor<300x515xf16> {
  %empty = tensor.empty() : tensor<300x515xf16>
  %y = linalg.transpose ins(%x : tensor<515x300xf16>) outs(%empty : tensor<300x515xf16>) permutation = [1, 0]
  return %y : tensor<300x515xf16>
}

func.func @math(%x: tensor<4099xf32>) -> tensor<4099xf32> {
  %exp = math.exp %x : tensor<4099xf32>
  %root = math.sqrt %exp : tensor<4099xf32>
  %sin = math.sin %root : tensor<4099xf32>
  %tanh = math.tanh %x : tensor<4099xf32>
  %y = arith.divf %tanh, %sin : tensor<4099xf32>
  return %y : tensor<4099xf32>
}

// LLVM alone compiles each of the rest, but for the last, to the erratum in its
// name, on the chips that have it (docs/devices.md).

func.func @erratum_packed_high_half(%a: tensor<1024x1024xf32>, %b: tensor<1024x1xf32>) -> tensor<1024x1xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1024x1xf32>
  %c = linalg.matmul ins(%a, %b : tensor<1024x1024xf32>, tensor<1024x1xf32>) outs(%zeros : tensor<1024x1xf32>) -> tensor<1024x1xf32>
  return %c : tensor<1024x1xf32>
}

func.func @erratum_dual_issue_parity(%a: tensor<130x66xf32>, %b: tensor<66x126xf32>) -> tensor<130x126xf32> {
  %zeros = arith.constant dense<0.0> : tensor<130x126xf32>
  %c = linalg.matmul ins(%a, %b : tensor<130x66xf32>, tensor<66x126xf32>) outs(%zeros : tensor<130x126xf32>) -> tensor<130x126xf32>
  %y = math.tanh %c : tensor<130x126xf32>
  return %y : tensor<130x126xf32>
}

func.func @erratum_matrix_wait_states(%a: tensor<1024x64xf8E5M2>, %b: tensor<64x1024xf8E5M2>) -> tensor<1024x1024xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1024x1024xf32>
  %c = linalg.matmul ins(%a, %b : tensor<1024x64xf8E5M2>, tensor<64x1024xf8E5M2>) outs(%zeros : tensor<1024x1024xf32>) -> tensor<1024x1024xf32>
  return %c : tensor<1024x1024xf32>
}

func.func @erratum_dropped_clamp(%x: tensor<100xf32>) -> tensor<200xf32> {
  %zero = arith.constant 0.0 : f32
  %y = tensor.pad %x low[100] high[0] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : tensor<100xf32> to tensor<200xf32>
  return %y : tensor<200xf32>
}

!bytes = tensor<4099xi8>
!halves = tensor<4099xi16>
!words = tensor<4099xi32>
!floats = tensor<4099xf32>
!flags = tensor<4099xi1>

func.func @erratum_byte_products(%a: !bytes, %b: !bytes, %c: !bytes, %d: !bytes, %mask: !flags) -> !words {
  %wideA = arith.extsi %a : !bytes to !words
  %wideB = arith.extsi %b : !bytes to !words
  %wideC = arith.extsi %c : !bytes to !words
  %wideD = arith.extsi %d : !bytes to !words
  %first = arith.muli %wideA, %wideB : !words
  %second = arith.muli %wideC, %wideD : !words
  %zero = arith.constant dense<0> : !words
  %masked = arith.select %mask, %second, %zero : !flags, !words
  %sum = arith.addi %first, %masked : !words
  return %sum : !words
}

func.func @erratum_bitop3(%x: !words) -> !words {
  %one = arith.constant dense<1> : !words
  %base = arith.constant dense<0xefffc000> : !words
  %isOdd = arith.andi %x, %one : !words
  %isEven = arith.xori %isOdd, %one : !words
  %sum = arith.addi %base, %isEven : !words
  %y = arith.ori %sum, %isEven : !words
  return %y : !words
}

func.func @erratum_signed_high_byte(%x: !words) -> !words {
  %eight = arith.constant dense<8> : !halves
  %low = arith.trunci %x : !words to !halves
  %byte = arith.shrsi %low, %eight : !halves
  %wide = arith.extui %byte : !halves to !words
  %y = arith.xori %x, %wide : !words
  return %y : !words
}

func.func @erratum_sign_bytes(%a: !words) -> !words {
  %eight = arith.constant dense<8> : !words
  %sixteen = arith.constant dense<16> : !words
  %first = arith.constant dense<0xff> : !words
  %second = arith.constant dense<0xff00> : !words
  %third = arith.constant dense<0xff0000> : !words
  %fourth = arith.constant dense<0xff000000> : !words
  %spread = arith.constant dense<0x9e3779b9> : !words
  %x = arith.muli %a, %spread : !words
  %signed = arith.shrsi %x, %eight : !words
  %from0 = arith.shrui %signed, %sixteen : !words
  %from1 = arith.shrui %x, %eight : !words
  %from2 = arith.shrui %signed, %eight : !words
  %byte0 = arith.andi %from0, %first : !words
  %byte1 = arith.andi %from1, %second : !words
  %byte2 = arith.andi %from2, %third : !words
  %byte3 = arith.andi %x, %fourth : !words
  %two = arith.ori %byte1, %byte3 : !words
  %three = arith.ori %two, %byte0 : !words
  %y = arith.ori %three, %byte2 : !words
  return %y : !words
}

// Dividends of 24 bits, and -32768 over -1.
func.func @erratum_short_division(%a: !words, %b: !words, %c: !halves) -> (!words, !words) {
  %spread = arith.constant dense<0x9e3779b9> : !words
  %one = arith.constant dense<1> : !words
  %small = arith.constant dense<0xf> : !words
  %large = arith.constant dense<0xffffff> : !words
  %any = arith.muli %a, %spread : !words
  %dividend = arith.andi %any, %large : !words
  %bits = arith.andi %b, %small : !words
  %divisor = arith.ori %bits, %one : !words
  %first = arith.divui %dividend, %divisor : !words

  %fifteen = arith.constant dense<15> : !halves
  %minusSeven = arith.constant dense<-7> : !halves
  %top = arith.shli %c, %fifteen : !halves
  %bottom = arith.ori %c, %minusSeven : !halves
  %wideTop = arith.extsi %top : !halves to !words
  %wideBottom = arith.extsi %bottom : !halves to !words
  %second = arith.divsi %wideTop, %wideBottom : !words
  return %first, %second : !words, !words
}

func.func @erratum_select_of_nan(%x: !floats, %other: !floats) -> !floats {
  %constant = arith.constant dense<2.7> : !floats
  %zero = arith.constant dense<0.0> : !floats
  %positive = arith.maximumf %x, %zero : !floats
  %oneOrNan = arith.divf %positive, %positive : !floats
  %differs = arith.cmpf one, %oneOrNan, %constant : !floats
  %y = arith.select %differs, %other, %constant : !flags, !floats
  return %y : !floats
}

func.func @erratum_zero_minus(%x: !floats, %other: !floats) -> !floats {
  %zero = arith.constant dense<0.0> : !floats
  %positive = arith.maximumf %x, %zero : !floats
  %difference = arith.subf %zero, %positive : !floats
  %product = arith.mulf %difference, %other : !floats
  %y = math.copysign %other, %product : !floats
  return %y : !floats
}

!longs = tensor<4099xi64>

func.func @erratum_cut_factor(%a: !words, %b: !words) -> !longs {
  %spread = arith.constant dense<0x9e3779b9> : !words
  %mask = arith.constant dense<0xffffff> : !words
  %offset = arith.constant dense<65535> : !longs
  %anyA = arith.muli %a, %spread : !words
  %anyB = arith.muli %b, %spread : !words
  %cutA = arith.andi %anyA, %mask : !words
  %cutB = arith.andi %anyB, %mask : !words
  %wideA = arith.extui %cutA : !words to !longs
  %wideB = arith.extui %cutB : !words to !longs
  %product = arith.muli %wideA, %wideB : !longs
  %sum = arith.addi %product, %offset : !longs
  %y = arith.xori %sum, %product : !longs
  return %y : !longs
}

func.func @erratum_carry_of_sum(%a: !words, %b: !words, %c: !words) -> !words {
  %first, %carry = arith.addui_extended %a, %c : !words, !flags
  %sum = arith.addi %a, %b : !words
  %one = arith.extui %carry : !flags to !words
  %second, %carryOut = arith.addui_extended %sum, %one : !words, !flags
  %y = arith.select %carryOut, %first, %second : !flags, !words
  return %y : !words
}

// Lanes leave the loop at different times, each with a value of a scalar
// register. LLVM alone gets only some such loops wrong.
func.func @erratum_loop_exit(%x: tensor<4096xi32>) -> tensor<4096xi32> {
  %y = linalg.map ins(%x : tensor<4096xi32>) outs(%x : tensor<4096xi32>) (%element: i32, %unused: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %seven = arith.constant 7 : i32
    %ends:2, %last = scf.while (%rest = %element, %i = %zero) : (i32, i32) -> (i32, i32, i32) {
      %next = arith.addi %i, %one : i32
      %value = arith.xori %i, %seven : i32
      %less = arith.shrui %rest, %value : i32
      %goesOn = arith.cmpi ne, %less, %zero : i32
      scf.condition(%goesOn) %less, %next, %value : i32, i32, i32
    } do {
    ^bb0(%rest: i32, %i: i32, %value: i32):
      scf.yield %rest, %i : i32, i32
    }
    %sum = arith.addi %last, %one : i32
    linalg.yield %sum : i32
  }
  return %y : tensor<4096xi32>
}
