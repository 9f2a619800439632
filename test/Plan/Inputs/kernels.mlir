// Kernels of 100 elements, which the tests put in front of their functions.

gpu.module @add_module {
  gpu.func @add(%a: memref<100xf32>, %b: memref<100xf32>, %c: memref<100xf32>) kernel
      attributes {known_block_size = array<i32: 100, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %i = gpu.thread_id x
    %x = memref.load %a[%i] {alignment = 4} : memref<100xf32>
    %y = memref.load %b[%i] {alignment = 4} : memref<100xf32>
    %z = arith.addf %x, %y : f32
    memref.store %z, %c[%i] {alignment = 4} : memref<100xf32>
    gpu.return
  }
}

gpu.module @scale_module {
  gpu.func @scale(%a: memref<100xf32>, %b: memref<1xf32>, %c: memref<100xf32>) kernel
      attributes {known_block_size = array<i32: 1, 1, 1>, known_grid_size = array<i32: 1, 100, 1>} {
    %zero = arith.constant 0 : index
    %i = gpu.block_id y
    %x = memref.load %a[%i] {alignment = 4} : memref<100xf32>
    %y = memref.load %b[%zero] {alignment = 4} : memref<1xf32>
    %z = arith.mulf %x, %y : f32
    memref.store %z, %c[%i] {alignment = 4} : memref<100xf32>
    gpu.return
  }
}

gpu.module @gather_module {
  gpu.func @gather(%table: memref<4xf32>, %indices: memref<100xi32>, %c: memref<100xf32>) kernel
      attributes {known_block_size = array<i32: 100, 1, 1>, known_grid_size = array<i32: 1, 1, 1>} {
    %zero = arith.constant 0 : i32
    %four = arith.constant 4 : i32
    %holds = arith.cmpi slt, %zero, %four : i32
    cf.assert %holds, "the table is empty"
    %i = gpu.thread_id x
    %index = memref.load %indices[%i] {alignment = 4} : memref<100xi32>
    %inside = arith.cmpi ult, %index, %four : i32
    cf.assert %inside, "index outside the table"
    %j = arith.index_cast %index : i32 to index
    %x = memref.load %table[%j] {alignment = 4} : memref<4xf32>
    memref.store %x, %c[%i] {alignment = 4} : memref<100xf32>
    gpu.return
  }
}
