// RUN: autosched-opt %s --autosched-lower=device=gfx942 | %python %S/Inputs/object.py | llvm-readelf --notes - | FileCheck %s
// RUN: autosched-opt %s --autosched-lower=device=sm_80 | %python %S/Inputs/object.py | FileCheck %s --check-prefix=PTX

// Its sizes come from its launch.
// CHECK: .group_segment_fixed_size: 256
// CHECK: .max_flat_workgroup_size: 64
// CHECK: .name: reverse
// PTX: .reqntid 64, 1, 1
// PTX: .shared .align 16 .b8 lds[256]

// Each i1 has a byte.
// PTX: .entry flags
// PTX: ld.global.nc.b32

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func @mirror(%i: index, %n: index) -> index {
      %0 = affine.apply affine_map<(i, n) -> (n - 1 - i)>(%i, %n)
      return %0 : index
    }

    gpu.func @reverse(%data: memref<64xf32>) kernel {
      %t = gpu.thread_id x
      %n = gpu.block_dim x
      %tile = memref.alloc() : memref<64xf32, #gpu.address_space<workgroup>>
      %x = memref.load %data[%t] : memref<64xf32>
      memref.store %x, %tile[%t] : memref<64xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %i = func.call @mirror(%t, %n) : (index, index) -> index
      %y = memref.load %tile[%i] : memref<64xf32, #gpu.address_space<workgroup>>
      %sum = gpu.subgroup_reduce add %y : (f32) -> f32
      memref.store %sum, %data[%t] : memref<64xf32>
      memref.dealloc %tile : memref<64xf32, #gpu.address_space<workgroup>>
      gpu.return
    }

    gpu.func @flags(%in: memref<4xi1>, %out: memref<4xi32>) kernel
        attributes {known_block_size = array<i32: 1, 1, 1>} {
      %c0 = arith.constant 0 : index
      %flags = vector.load %in[%c0] : memref<4xi1>, vector<4xi1>
      %numbers = arith.extui %flags : vector<4xi1> to vector<4xi32>
      vector.store %numbers, %out[%c0] : memref<4xi32>, vector<4xi32>
      gpu.return
    }
  }

  func.func @main(%data: memref<64xf32>) {
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    gpu.launch_func @kernels::@reverse blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1) args(%data : memref<64xf32>)
    return
  }
}
