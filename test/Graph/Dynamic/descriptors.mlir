// A tensor of f32 gets buffer loads where it is known to have at most 2 GiB.

// DEFINE: %{compile} = rm -rf %t.dump && autosched-opt %s -o %t --autosched
// DEFINE: %{options} = trials=0 sizes=1024,512,512 dump=%t.dump
// DEFINE: %{check} = autosched-run %t --on=emulator --hazards --check=%s --sizes=70,37,37

// RUN: %{compile}="device=gfx942 %{options} variants=1 max-sizes=16384" && %{check}
// RUN: FileCheck %s --check-prefix=FITS < %t.dump/dynamic_matmul_1024x256x512.s
// The descriptor's size is 2^31, where that of the buffer's type would wrap to 0.
// FITS: {{s_brev_b32 s[0-9]+, 1|0x80000000}}
// FITS: buffer_load_dword

// RUN: %{compile}="device=gfx942 %{options} variants=1 max-sizes=32768"
// RUN: FileCheck %s --check-prefix=LARGE < %t.dump/dynamic_matmul_1024x256x512.s
// LARGE: global_load_dword

// Without bounds, variants know it, and the task itself takes what is larger.
// RUN: %{compile}="device=gfx942 %{options} variants=2" && %{check}
// RUN: cat %t.dump/*_bounded*.s | FileCheck %s --check-prefix=FITS
// RUN: not grep buffer_load %t.dump/dynamic_matmul_1024x256x512.s

func.func @product(%a: tensor<?x?xf32>, %b: tensor<?x256xf32>) -> tensor<?x256xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?x?xf32>
  %zero = arith.constant 0.0 : f32
  %zeros = tensor.splat %zero[%m] : tensor<?x256xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xf32>, tensor<?x256xf32>)
      outs(%zeros : tensor<?x256xf32>) -> tensor<?x256xf32>
  return %0 : tensor<?x256xf32>
}
