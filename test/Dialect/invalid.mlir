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

#threes = #autosched.layout<registers [d0: 3 by 3], threads [d0: 3 by 1]>
func.func @layout(%x: tensor<8xf32>) {
  // expected-error @below {{has a lane layout that does not cover}}
  %0 = autosched.read %x at (d0) -> (d0) : tensor<8xf32> to tensor<8xf32, #threes>
  return
}

// -----

// expected-error @below {{only threads can be replicas}}
#replicas = #autosched.layout<registers [replicas: 2], threads []>

// -----

// expected-error @below {{digits must be positive}}
#none = #autosched.layout<registers [], threads [d0: 0 by 1]>

// -----

// expected-error @below {{expected a dimension, such as d0, or replicas}}
#name = #autosched.layout<registers [row: 2 by 1], threads []>

// -----

func.func @group(%x: tensor<12xf32>) {
  // expected-error @below {{needs groups that divide a dimension of}}
  %0 = autosched.reduce %x along 0 by 8 : (tensor<12xf32>) -> tensor<1xf32> {
  ^bb0(%a: f32, %b: f32):
    autosched.yield %a : f32
  }
  return
}

// -----

#lanes = #autosched.layout<registers [], threads [d0: 4 by 1, d1: 8 by 1]>
func.func @folded(%x: tensor<4x8xf32, #lanes>) {
  // expected-error @below {{threads [d0: 4 by 1, replicas: 8]}}
  %0 = autosched.reduce %x along 1 : (tensor<4x8xf32, #lanes>) -> tensor<4xf32> {
  ^bb0(%a: f32, %b: f32):
    autosched.yield %a : f32
  }
  return
}

// -----

#lanes = #autosched.layout<registers [], threads [d0: 4 by 1]>
func.func @convert(%x: tensor<4xf32>) {
  // expected-error @below {{needs lane layouts that are not cyclic}}
  %0 = autosched.convert %x : tensor<4xf32> to tensor<4xf32, #lanes>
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

// -----

// expected-error @below {{the period must be a power of two, but is 48}}
#lds = #autosched.lds<period = 48>

// -----

func.func @endless_stagger(%n: index) {
  // expected-error @below {{needs its end in its block, with no other stagger in between}}
  autosched.stagger begin
  scf.for %i = %n to %n step %n {
    autosched.stagger end
  }
  return
}

// -----

!tile = tensor<16x16xf32, #autosched.layout<registers [d1: 4 by 1], threads [d1: 4 by 4, d0: 16 by 1]>>
func.func @rounds(%x: !tile) {
  // expected-error @below {{takes rounds beyond the 4 of operand 1}}
  %0 = autosched.mma [16, 16, 4] %x[0], %x[3], %x rounds 2 : !tile, !tile, !tile
  return
}

// -----

!tile = tensor<16x16xf32, #autosched.layout<registers [d1: 4 by 1], threads [d1: 4 by 4, d0: 16 by 1]>>
func.func @partial_round(%x: !tile) {
  // expected-error @below {{with whole rounds along k}}
  %0 = autosched.mma [16, 16, 12] %x[0], %x[0], %x : !tile, !tile, !tile
  return
}
