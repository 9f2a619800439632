// The chip's own exp2 serves results of 16 bits, and no others.
// RUN: rm -rf %t && autosched-opt %s -o /dev/null --autosched="device=gfx942 trials=0 entry=narrow dump=%t/amd"
// RUN: cat %t/amd/*.s | FileCheck %s --check-prefix=AMD
// RUN: autosched-opt %s -o /dev/null --autosched="device=sm_90 trials=0 entry=narrow dump=%t/nvidia"
// RUN: cat %t/nvidia/*.ptx | FileCheck %s --check-prefix=NVIDIA
// RUN: autosched-opt %s -o /dev/null --autosched="device=gfx942 trials=0 entry=wide dump=%t/exact"
// RUN: autosched-opt %s -o /dev/null --autosched="device=gfx942 trials=0 entry=narrow reorder=false dump=%t/exact"
// RUN: cat %t/exact/*.s | FileCheck %s --check-prefix=EXACT --implicit-check-not=v_exp_f32

// AMD: v_exp_f32
// NVIDIA: ex2.approx.ftz.f32
// EXACT-COUNT-2: s_endpgm

func.func @narrow(%x: tensor<256xf32>) -> tensor<256xf16> {
  %0 = math.exp %x : tensor<256xf32>
  %1 = arith.mulf %0, %x : tensor<256xf32>
  %2 = arith.truncf %1 : tensor<256xf32> to tensor<256xf16>
  return %2 : tensor<256xf16>
}

func.func @wide(%x: tensor<256xf32>) -> tensor<256xf32> {
  %0 = math.exp %x : tensor<256xf32>
  return %0 : tensor<256xf32>
}
