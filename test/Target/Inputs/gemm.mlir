// C = A^T B for 256x256 matrices: a 64x64 tile per workgroup, 4x4 per thread.
!matrix = memref<65536xf32>
!slab = memref<1024xf32, #gpu.address_space<workgroup>>
gpu.module @gemm_module {
  gpu.func @gemm(%a: !matrix, %b: !matrix, %c: !matrix)
      workgroup(%odd: memref<1xf32, #gpu.address_space<workgroup>>, %as: !slab, %bs: !slab) kernel
      attributes {known_block_size = array<i32: 16, 16, 1>, known_grid_size = array<i32: 4, 4, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %c256 = arith.constant 256 : index
    %zero = arith.constant dense<0.0> : vector<4x4xf32>
    %tx = gpu.thread_id x
    %ty = gpu.thread_id y
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %sum = scf.for %k0 = %c0 to %c256 step %c16 iter_args(%outer = %zero) -> vector<4x4xf32> {
      %from_a = affine.apply affine_map<(k, x, y, t) -> ((k + y) * 256 + t * 64 + x * 4)>(%k0, %tx, %ty, %by)
      %from_b = affine.apply affine_map<(k, x, y, t) -> ((k + y) * 256 + t * 64 + x * 4)>(%k0, %tx, %ty, %bx)
      %to = affine.apply affine_map<(x, y) -> (y * 64 + x * 4)>(%tx, %ty)
      %a4 = vector.load %a[%from_a] {alignment = 16} : !matrix, vector<4xf32>
      %b4 = vector.load %b[%from_b] {alignment = 16} : !matrix, vector<4xf32>
      gpu.barrier
      vector.store %a4, %as[%to] {alignment = 16} : !slab, vector<4xf32>
      vector.store %b4, %bs[%to] {alignment = 16} : !slab, vector<4xf32>
      gpu.barrier
      %next = scf.for %k = %c0 to %c16 step %c1 iter_args(%acc = %outer) -> vector<4x4xf32> {
        %i = affine.apply affine_map<(k, t) -> (k * 64 + t * 4)>(%k, %ty)
        %j = affine.apply affine_map<(k, t) -> (k * 64 + t * 4)>(%k, %tx)
        %column = vector.load %as[%i] {alignment = 16} : !slab, vector<4xf32>
        %row = vector.load %bs[%j] {alignment = 16} : !slab, vector<4xf32>
        %columns = vector.broadcast %column : vector<4xf32> to vector<4x4xf32>
        %lhs = vector.transpose %columns, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
        %rhs = vector.broadcast %row : vector<4xf32> to vector<4x4xf32>
        %product = arith.mulf %lhs, %rhs : vector<4x4xf32>
        %added = arith.addf %acc, %product : vector<4x4xf32>
        scf.yield %added : vector<4x4xf32>
      }
      scf.yield %next : vector<4x4xf32>
    }
    %row = affine.apply affine_map<(b, t) -> (b * 64 + t * 4)>(%by, %ty)
    %column = affine.apply affine_map<(b, t) -> (b * 64 + t * 4)>(%bx, %tx)
    %square = memref.expand_shape %c [[0, 1]] output_shape [256, 256] : !matrix into memref<256x256xf32>
    vector.transfer_write %sum, %square[%row, %column] {in_bounds = [true, true]} : vector<4x4xf32>, memref<256x256xf32>
    gpu.return
  }
}
