// RUN: autosched-opt %s --autosched-verify --split-input-file --verify-diagnostics

module attributes {autosched.device = #autosched.device<"gfx803">} {
  gpu.module @kernels {
    gpu.func @largest() kernel attributes {
        known_block_size = array<i32: 1, 1, 1024>,
        known_grid_size = array<i32: 2147483647, 65535, 65535>,
        autosched.virtual_threads = 64} { gpu.return }

    // expected-error @below {{kernel needs 2048 threads per workgroup, but gfx803 allows 1024 (max-threads)}}
    gpu.func @threads() kernel attributes {known_block_size = array<i32: 64, 32, 1>} { gpu.return }

    // expected-error @below {{kernel needs 65536 workgroups along y, but gfx803 allows 65535 (max-grid-y)}}
    // expected-error @below {{kernel needs 70000 workgroups along z, but gfx803 allows 65535 (max-grid-z)}}
    gpu.func @grid() kernel attributes {known_grid_size = array<i32: 1, 65536, 70000>} { gpu.return }

    // expected-error @below {{kernel needs 4294967296 threads along one axis of the grid, but gfx803 allows 4294967295}}
    gpu.func @grid_threads() kernel attributes {
        known_block_size = array<i32: 256, 1, 1>,
        known_grid_size = array<i32: 16777216, 1, 1>} { gpu.return }

    // expected-error @below {{kernel needs 65 virtual threads, but gfx803 allows 64 (max-virtual-threads)}}
    gpu.func @virtual() kernel attributes {autosched.virtual_threads = 65} { gpu.return }

    // expected-error @below {{workgroup and grid sizes must be positive, but one is 0}}
    gpu.func @empty() kernel attributes {known_block_size = array<i32: 0, 1, 1>} { gpu.return }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90", {
    "max-threads-x" = 2, "max-threads-y" = 1, "max-grid-x" = 10}>} {
  gpu.module @kernels {
    // expected-error @below {{kernel needs 4 threads along x, but sm_90 allows 2 (max-threads-x)}}
    // expected-error @below {{kernel needs 2 threads along y, but sm_90 allows 1 (max-threads-y)}}
    // expected-error @below {{kernel needs 128 threads along z, but sm_90 allows 64 (max-threads-z)}}
    // expected-error @below {{kernel needs 11 workgroups along x, but sm_90 allows 10 (max-grid-x)}}
    gpu.func @axes() kernel attributes {
        known_block_size = array<i32: 4, 2, 128>,
        known_grid_size = array<i32: 11, 1, 1>} { gpu.return }
  }
}

// -----

module attributes {gpu.container_module, autosched.device = #autosched.device<"gfx803">} {
  gpu.module @kernels {
    gpu.func @stated() kernel attributes {known_block_size = array<i32: 64, 1, 1>} { gpu.return }
    gpu.func @unstated() workgroup(%a: memref<4xf32, 3>) kernel { gpu.return }
  }
  func.func @launches() {
    %c1 = arith.constant 1 : index
    %c2048 = arith.constant 2048 : index
    %lds = arith.constant 65536 : i32
    // expected-error @below {{launch has a size of 2048 along x, but its kernel states 64}}
    gpu.launch_func @kernels::@stated blocks in (%c1, %c1, %c1) threads in (%c2048, %c1, %c1)
    // expected-error @below {{kernel needs 2048 threads per workgroup, but gfx803 allows 1024}}
    gpu.launch_func @kernels::@unstated blocks in (%c1, %c1, %c1) threads in (%c2048, %c1, %c1)
    // expected-error @below {{kernel needs 65552 bytes of LDS, but gfx803 allows 65536}}
    gpu.launch_func @kernels::@unstated blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) dynamic_shared_memory_size %lds
    return
  }
}
