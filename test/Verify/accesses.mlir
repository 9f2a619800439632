// RUN: autosched-opt %s --autosched-verify=device=gfx803 --verify-diagnostics

!small = memref<4096xf32>
!huge = memref<3000000000xf32>
gpu.module @kernels {
  gpu.func @wide(%a: !small, %i: index) kernel {
    // expected-error @below {{kernel needs 32 bytes in one vector access, but gfx803 allows 16 (max-vector-bytes)}}
    %0 = vector.load %a[%i] : !small, vector<8xf32>
    gpu.return
  }

  gpu.func @misaligned_row(%a: memref<64x66xf32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %t = gpu.thread_id x
    // expected-error @below {{access states an alignment of 16 bytes, but its address can be aligned to only 8 (alignment)}}
    %0 = vector.load %a[%t, %c0] {alignment = 16} : memref<64x66xf32>, vector<4xf32>
    gpu.return
  }

  gpu.func @misaligned_step(%a: !small, %v: vector<4xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c5 = arith.constant 5 : index
    %c40 = arith.constant 40 : index
    scf.for %i = %c0 to %c40 step %c5 {
      // expected-error @below {{access states an alignment of 16 bytes, but its address can be aligned to only 4}}
      vector.store %v, %a[%i] {alignment = 16} : !small, vector<4xf32>
    }
    gpu.return
  }

  gpu.func @aligned_by_guard_and_by_identity(%a: !small) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c7 = arith.constant 7 : index
    %t = gpu.thread_id x
    %rest = arith.remui %t, %c4 : index
    %is_first = arith.cmpi eq, %rest, %c0 : index
    scf.if %is_first {
      %0 = vector.load %a[%t] {alignment = 16} : !small, vector<4xf32>
    }
    %m = arith.muli %t, %c4 : index
    %row = arith.divui %m, %c7 : index
    %column = arith.remui %m, %c7 : index
    %start = arith.muli %row, %c7 : index
    %i = arith.addi %start, %column : index
    %1 = vector.load %a[%i] {alignment = 16} : !small, vector<4xf32>
    gpu.return
  }

  gpu.func @narrow_index(%a: !huge) kernel attributes {known_grid_size = array<i32: 3000000, 1, 1>} {
    %c1000 = arith.constant 1000 : i32
    %b = gpu.block_id x
    %b32 = arith.index_cast %b : index to i32
    %offset = arith.muli %b32, %c1000 overflow<nsw> : i32
    %i = arith.index_castui %offset : i32 to index
    // expected-error @below {{access needs indices up to 2999999999, but computes them in a type that ends at 2147483647 (index-range)}}
    %0 = memref.load %a[%i] : !huge
    gpu.return
  }

  gpu.func @narrow_argument(%a: !huge, %offset: i32) kernel {
    %i = arith.index_cast %offset : i32 to index
    // expected-error @below {{access needs indices up to 2999999999}}
    %0 = memref.load %a[%i] : !huge
    gpu.return
  }

  gpu.func @narrow_terms(%a: !huge, %row: i32) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c1000 = arith.constant 1000 : index
    %t = gpu.thread_id x
    %t32 = arith.index_cast %t : index to i32
    %column = arith.index_cast %t32 : i32 to index
    %wide_row = arith.index_cast %row : i32 to index
    %start = arith.muli %wide_row, %c1000 : index
    %i = arith.addi %start, %column : index
    %0 = memref.load %a[%i] : !huge
    gpu.return
  }
}
