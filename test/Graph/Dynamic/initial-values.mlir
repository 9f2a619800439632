// What an op does not write of its output stays as it was, also where the body
// does not read the output.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=32" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=11
// RUN: autosched-run %t --on=emulator --check=%s --sizes=0 --entry=last_of_rows

func.func @diagonal(%x: memref<?xf32>, %y: memref<4x4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]}
      outs(%y : memref<4x4xf32>) {
  ^bb0(%out: f32):
    %i = linalg.index 0 : index
    %element = memref.load %x[%i] : memref<?xf32>
    linalg.yield %element : f32
  }
  return
}

func.func @last_of_rows(%x: memref<4x?xf32>, %y: memref<4xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>],
                  iterator_types = ["parallel", "reduction"]}
      ins(%x : memref<4x?xf32>) outs(%y : memref<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}

func.func @sum_of_nothing(%x: tensor<?x0xf32>, %init: tensor<?xf32>) -> tensor<?xf32> {
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<?x0xf32>) outs(%init : tensor<?xf32>) dimensions = [1]
  return %0 : tensor<?xf32>
}

// The map reads its initial value, so it does not fuse into the sum.
func.func @updated_then_summed(%x: tensor<?x3xf32>, %y: tensor<?x3xf32>) -> tensor<3xf32> {
  %zero = arith.constant dense<0.0> : tensor<3xf32>
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<?x3xf32>) outs(%y : tensor<?x3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %difference = arith.subf %a, %b : f32
    linalg.yield %difference : f32
  } -> tensor<?x3xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>], iterator_types = ["reduction", "parallel"]}
      ins(%0 : tensor<?x3xf32>) outs(%zero : tensor<3xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    linalg.yield %sum : f32
  } -> tensor<3xf32>
  return %1 : tensor<3xf32>
}
