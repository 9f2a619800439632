// RUN: autosched-opt %s --autosched-lower --split-input-file --verify-diagnostics

module attributes {autosched.device = #autosched.device<"gfx803">} {
  gpu.module @m {
    // expected-error @below {{the workgroup size of @k is unknown; give it a known_block_size}}
    gpu.func @k() kernel { gpu.return }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"gfx803">} {
  gpu.module @m {
    // expected-error @below {{a kernel takes a memref as one pointer, which cannot describe a 'memref<?xf32>'}}
    gpu.func @k(%a: memref<?xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90">} {
  gpu.module @m {
    func.func private @elsewhere()
    gpu.func @k() kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      // expected-error @below {{this needs 'elsewhere', but kernels are linked with no library}}
      func.call @elsewhere() : () -> ()
      gpu.return
    }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"gfx803">} {
  gpu.module @m {
    gpu.func @k(%a: memref<4xf32>, %x: f32) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      // expected-error @below {{cannot lower 'linalg.fill' for gfx803}}
      linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
      gpu.return
    }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"gfx803">} {
  gpu.module @m {
    gpu.func @k() kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      // expected-error @below {{a kernel has no heap}}
      %a = memref.alloc() : memref<4xf32>
      gpu.return
    }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90">} {
  gpu.module @m {
    gpu.func @k(%a: memref<f128>, %x: f128) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      // expected-error @below {{sm_90 has no floats wider than 64 bits}}
      memref.store %x, %a[] : memref<f128>
      gpu.return
    }
  }
}

// -----

// LLVM treats this as a fatal error.
module attributes {autosched.device = #autosched.device<"gfx942">} {
  // expected-error @below {{cannot compile @m for gfx942: Cannot select}}
  gpu.module @m {
    gpu.func @k(%out: memref<i32>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
      %0 = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"() : () -> i32
      memref.store %0, %out[] : memref<i32>
      gpu.return
    }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"sm_90">} {
  gpu.module @m {
    // expected-error @below {{'a.b' cannot name a PTX kernel}}
    gpu.func @a.b() kernel attributes {known_block_size = array<i32: 1, 1, 1>} { gpu.return }
  }
}

// -----

module attributes {autosched.device = #autosched.device<"gfx803">} {
  gpu.module @m {
    // expected-error @below {{autosched.min_workgroups_per_unit must be an i64 from 1 to 64, but is 0}}
    gpu.func @k() kernel attributes {
        known_block_size = array<i32: 1, 1, 1>, autosched.min_workgroups_per_unit = 0} { gpu.return }
  }
}

// -----

module attributes {gpu.container_module, autosched.device = #autosched.device<"gfx803">} {
  gpu.module @m {
    gpu.func @copy(%from: memref<f32>, %to: memref<f32>) kernel {
      %0 = memref.load %from[] : memref<f32>
      memref.store %0, %to[] : memref<f32>
      gpu.return
    }
  }
  func.func @main(%a: memref<f32>) {
    %c1 = arith.constant 1 : index
    // expected-error @below {{@copy writes its argument 1, which this launch also passes as another}}
    gpu.launch_func @m::@copy blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%a : memref<f32>, %a : memref<f32>)
    return
  }
}
