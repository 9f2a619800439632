// A store to the buffer of a tensor reaches a later load, as in a KV cache.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --output=%t.npy
// RUN: %python -c "import numpy; assert numpy.load('%t.npy') == 7"

func.func @cache(%x: tensor<4xf32>, %position: index) -> f32 {
  %seven = arith.constant 7.0 : f32
  %buffer = bufferization.to_buffer %x : tensor<4xf32> to memref<4xf32>
  memref.store %seven, %buffer[%position] : memref<4xf32>
  %element = memref.load %buffer[%position] : memref<4xf32>
  return %element : f32
}
