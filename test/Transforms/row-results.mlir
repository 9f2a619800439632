// A row's sum goes through LDS only where threads need what others hold.

// DEFINE: %{threads} = 64
// DEFINE: %{lanes} = 64
// DEFINE: %{map} = 4, 64
// DEFINE: %{more} =
// DEFINE: %{check} = sed -e 's/THREADS/%{threads}/g' -e 's/LANES/%{lanes}/' \
// DEFINE:     -e 's/MAP/%{map}/' -e '%{more}' %s \
// DEFINE:   | autosched-opt --transform-interpreter --autosched-insert-conversions \
// DEFINE:     --autosched-insert-barriers \
// DEFINE:   | FileCheck %s --implicit-check-not=gpu.barrier --implicit-check-not=memref.alloc

// RUN: %{check} --check-prefix=WAVE
// WAVE: %[[LANES:.+]] = autosched.reduce
// WAVE: %[[SUMS:.+]] = linalg.generic {{.*}} ins(%[[LANES]]
// WAVE: autosched.read %[[SUMS]]

// The map's threads have other rows than the sum's.
// REDEFINE: %{map} = 1, 256
// RUN: %{check} --check-prefix=OTHERS
// OTHERS: %[[LDS:.+]] = memref.alloc() : memref<4xf32
// OTHERS: autosched.write %{{.*}} to %[[LDS]]
// OTHERS-NEXT: gpu.barrier

// REDEFINE: %{threads} = 128
// REDEFINE: %{map} = 4, 128
// RUN: %{check} --check-prefix=WAVES
// WAVES: %[[LDS:.+]] = memref.alloc() : memref<2x4xf32
// WAVES: %[[LANES:.+]] = autosched.reduce
// WAVES: autosched.write %[[LANES]] to %[[LDS]]
// WAVES-NEXT: gpu.barrier

// REDEFINE: %{lanes} = 1
// REDEFINE: %{more} = s|^ *// swizzle|transform.autosched.swizzle_lds|
// RUN: %{check} --check-prefix=SWIZZLE
// SWIZZLE: memref.alloc() : memref<4xf32
// SWIZZLE: memref.alloc() {autosched.lds = #autosched.lds<period = 256>} : memref<128x4xf32
// SWIZZLE-COUNT-2: gpu.barrier

!op = !transform.any_op
module attributes {autosched.device = #autosched.device<"gfx942">, transform.with_named_sequence} {
  func.func @normalize(%x: tensor<3x7x256xf32>, %init: tensor<3x7xf32>) -> tensor<3x7x256xf32> {
    %sums = linalg.reduce {arith.addf} ins(%x : tensor<3x7x256xf32>) outs(%init : tensor<3x7xf32>)
        dimensions = [2]
    %0 = linalg.generic {
        indexing_maps = [affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, j, k)>],
        iterator_types = ["parallel", "parallel", "parallel"], autosched.root}
        ins(%sums : tensor<3x7xf32>) outs(%x : tensor<3x7x256xf32>) {
    ^bb0(%sum: f32, %in: f32):
      %share = arith.divf %in, %sum : f32
      linalg.yield %share : f32
    } -> tensor<3x7x256xf32>
    return %0 : tensor<3x7x256xf32>
  }

  transform.named_sequence @__transform_main(%task: !op {transform.readonly}) {
    %op = transform.structured.match attributes {autosched.root} in %task : (!op) -> !op
    %map, %sum = transform.autosched.tile_rows_to_workgroups %op tile [4, 256] : (!op) -> (!op, !op)
    %partial, %combine = transform.autosched.slice_reduction %sum ways THREADS lanes LANES
        : (!op) -> (!op, !op)
    // swizzle %combine operand 0 rows 64 : (!op) -> ()
    transform.autosched.bind_threads %partial threads [THREADS, 4] cluster [THREADS, 1] : (!op) -> ()
    transform.autosched.bind_threads %combine threads [4] : (!op) -> ()
    transform.autosched.bind_threads %map threads [MAP] : (!op) -> ()
    transform.yield
  }
}
