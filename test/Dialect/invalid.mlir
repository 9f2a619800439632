// RUN: autosched-opt %s --split-input-file --verify-diagnostics

func.func @element_type(%x: tensor<8xf32>) {
  // expected-error @below {{cannot change the element type}}
  %0 = autosched.read %x at (d0) -> (d0) : tensor<8xf32> to tensor<8xf16>
  return
}

// -----

func.func @map_rank(%x: tensor<8x8xf32>) {
  // expected-error @below {{needs a map from 1 dimensions and 0 symbols to 2 indices}}
  %0 = autosched.read %x at (d0) -> (d0) : tensor<8x8xf32> to tensor<8xf32>
  return
}

// -----

func.func @inverse_rank(%x: tensor<8x8xf32>) {
  // expected-error @below {{needs an inverse from its source's indices to its own}}
  %0 = autosched.read %x at (d0) -> (d0 floordiv 8, d0 mod 8)
      {inverse = affine_map<(d0) -> (d0)>} : tensor<8x8xf32> to tensor<64xf32>
  return
}

// -----

func.func @dynamic_view(%x: tensor<8xf32>) {
  // expected-error @below {{needs the shape of 'tensor<?xf32>' in terms of its task's sizes}}
  %0 = autosched.read %x at (d0) -> (d0) : tensor<8xf32> to tensor<?xf32>
  return
}

// -----

#threes = #autosched.blocked<threads = [3], piece = [1], cluster = [1]>
func.func @layout(%x: tensor<8xf32>) {
  // expected-error @below {{has a lane layout that does not divide}}
  %0 = autosched.read %x at (d0) -> (d0) : tensor<8xf32> to tensor<8xf32, #threes>
  return
}

// -----

// expected-error @below {{a cluster of 3 does not divide 4 threads}}
#cluster = #autosched.blocked<threads = [4], piece = [1], cluster = [3]>

// -----

func.func @shuffle(%x: tensor<12xf32>) {
  // expected-error @below {{needs a multiple of 8 rows}}
  %0 = autosched.shuffle %x xor 4 : tensor<12xf32>
  return
}

// -----

func.func @body() {
  // expected-error @below {{needs a body that takes ('index', 'memref<8xf32>')}}
  %0 = autosched.kernel grid [2] -> tensor<8xf32> {
  ^bb0(%i: index):
  }
  return
}

// -----

func.func @dynamic_grid() {
  // expected-error @below {{needs each size of a dynamic grid in terms of its task's sizes}}
  %0 = autosched.kernel grid [2, 2] -> tensor<8xf32>
      attributes {dynamic_grid = affine_map<() -> (2)>} {
  ^bb0(%i: index, %j: index, %out: memref<8xf32>):
  }
  return
}

// -----

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @fill(%out: memref<8xf32>) kernel
        attributes {known_block_size = array<i32: 8, 1, 1>} {
      gpu.return
    }
  }
  func.func @workgroups() {
    // expected-error @below {{needs its workgroups in terms of its task's sizes}}
    %0 = autosched.launch @kernels::@fill()
        {workgroups = affine_map<()[s0] -> (s0)>} : () -> tensor<8xf32>
    return
  }
}
