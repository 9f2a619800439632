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

// So it may go straight to LDS on gfx950.
// RUN: rm -rf %t.files && mkdir %t.files
// RUN: sed -n 's|^// SCHEDULE: ||p' %s > %t.files/dynamic_matmul_1024x256x512.schedule.mlir
// RUN: %{compile}="device=gfx950 %{options} max-sizes=16384 schedules=%t.files" && %{check}
// RUN: FileCheck %s --check-prefix=DIRECT < %t.dump/dynamic_matmul_1024x256x512.s
// DIRECT: {{s_brev_b32 s[0-9]+, 1|0x80000000}}
// DIRECT: buffer_load_dwordx4 {{.*}} lds

// SCHEDULE: !op = !transform.any_op
// SCHEDULE: transform.named_sequence @schedule(%task: !op {transform.readonly}) {
// SCHEDULE:   %root = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
// SCHEDULE:   %tile = transform.autosched.tile_to_workgroups %root tile [32, 32] : (!op) -> !op
// SCHEDULE:   %step, %loop = transform.autosched.tile_reduction %tile by 16 : (!op) -> (!op, !op)
// SCHEDULE:   transform.autosched.promote_to_lds %step operand 0 : (!op) -> ()
// SCHEDULE:   transform.autosched.promote_to_lds %step operand 1 vector 4 : (!op) -> ()
// SCHEDULE:   transform.autosched.bind_matrix %step instruction [16, 16, 4] waves [1, 2] : (!op) -> ()
// SCHEDULE:   transform.autosched.pipeline_async %loop stages 2 : (!op) -> ()
// SCHEDULE:   transform.yield
// SCHEDULE: }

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
