// Neighbouring booleans are loaded and stored together, a byte for each.
// RUN: rm -rf %t && autosched-opt %s --autosched-lower-nn -o %t.mlir
// RUN: autosched-opt %t.mlir --autosched="device=gfx942 trials=0 dump=%t" -o %t.out
// RUN: autosched-run %t.out --on=emulator --hazards --check=%t.mlir
// RUN: cat %t/*.s | FileCheck %s --implicit-check-not=_load_ubyte --implicit-check-not=_store_byte

// CHECK: v_mfma
func.func @masked(%q: tensor<8x128x32xf16>, %k: tensor<8x64x32xf16>, %mask: tensor<1x128x64xi1>)
    -> tensor<8x128x32xf32> {
  %0 = nn.attention(%q, %k, %k, %mask) {scale = 0.25}
      : (tensor<8x128x32xf16>, tensor<8x64x32xf16>, tensor<8x64x32xf16>, tensor<1x128x64xi1>)
      -> tensor<8x128x32xf32>
  return %0 : tensor<8x128x32xf32>
}

func.func @either(%x: tensor<1048576xi1>, %y: tensor<1048576xi1>) -> tensor<1048576xi1> {
  %0 = arith.xori %x, %y : tensor<1048576xi1>
  return %0 : tensor<1048576xi1>
}
