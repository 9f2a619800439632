// The kernels that each chip refuses.
// DEFINE: %{names} = sed -n 's/.*kernel needs 1 matrix instruction(s) that the chip lacks, but .* allows 0 .* in @//p' | xargs
// RUN: not autosched-opt %s --autosched-verify=device=gfx803 2>&1 | %{names} | grep -x 'mfma tf32 fnuz ocp wmma mma_sync'
// RUN: not autosched-opt %s --autosched-verify=device=gfx90a 2>&1 | %{names} | grep -x 'tf32 fnuz ocp wmma mma_sync'
// RUN: not autosched-opt %s --autosched-verify=device=gfx942 2>&1 | %{names} | grep -x 'ocp wmma mma_sync'
// RUN: not autosched-opt %s --autosched-verify=device=gfx950 2>&1 | %{names} | grep -x 'tf32 fnuz wmma mma_sync'
// RUN: not autosched-opt %s --autosched-verify=device=gfx1100 2>&1 | %{names} | grep -x 'mfma tf32 fnuz ocp mma_sync'
// RUN: not autosched-opt %s --autosched-verify=device=sm_80 2>&1 | %{names} | grep -x 'mfma tf32 fnuz ocp wmma'

gpu.module @kernels {
  gpu.func @mfma(%a: vector<4xf16>, %c: vector<4xf32>) kernel {
    %0 = amdgpu.mfma 16x16x16 %a * %a + %c blgp = none : vector<4xf16>, vector<4xf16>, vector<4xf32>
    gpu.return
  }
  gpu.func @tf32(%a: vector<2xf32>, %c: vector<4xf32>) kernel {
    %0 = amdgpu.mfma 16x16x8 %a * %a + %c {reducePrecision} blgp = none : vector<2xf32>, vector<2xf32>, vector<4xf32>
    gpu.return
  }
  gpu.func @fnuz(%a: vector<8xf8E4M3FNUZ>, %c: vector<4xf32>) kernel {
    %0 = amdgpu.mfma 16x16x32 %a * %a + %c blgp = none : vector<8xf8E4M3FNUZ>, vector<8xf8E4M3FNUZ>, vector<4xf32>
    gpu.return
  }
  gpu.func @ocp(%a: vector<8xf8E4M3FN>, %c: vector<4xf32>) kernel {
    %0 = amdgpu.mfma 16x16x32 %a * %a + %c blgp = none : vector<8xf8E4M3FN>, vector<8xf8E4M3FN>, vector<4xf32>
    gpu.return
  }
  gpu.func @wmma(%a: vector<16xf16>, %c: vector<8xf32>) kernel {
    %0 = amdgpu.wmma 16x16x16 %a * %a + %c : vector<16xf16>, vector<16xf16>, vector<8xf32>
    gpu.return
  }
  gpu.func @mma_sync(%a: vector<4x2xf16>, %b: vector<2x2xf16>, %c: vector<2x2xf32>) kernel {
    %0 = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    gpu.return
  }
}
