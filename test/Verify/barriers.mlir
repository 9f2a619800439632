// RUN: autosched-opt %s --autosched-verify=device=gfx803 --verify-diagnostics

gpu.module @kernels {
  gpu.func @uniform(%counts: memref<8xindex>) kernel attributes {known_block_size = array<i32: 64, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %t = gpu.thread_id x
    %b = gpu.block_id x
    %count = memref.load %counts[%b] : memref<8xindex>
    %r:2 = scf.for %i = %c0 to %count step %c1 iter_args(%own = %t, %common = %b) -> (index, index) {
      gpu.barrier
      scf.yield %own, %i : index, index
    }
    scf.for %i = %c0 to %r#1 step %c1 {
      gpu.barrier
    }
    %always = arith.cmpi ult, %t, %c64 : index
    scf.if %always {
      gpu.barrier
    }
    %first = arith.cmpi eq, %t, %c0 : index
    cf.cond_br %first, ^alone, ^together
  ^alone:
    cf.br ^together
  ^together:
    gpu.barrier
    gpu.return
  }

  gpu.func @under_condition(%n: index) kernel {
    %t = gpu.thread_id x
    %inside = arith.cmpi ult, %t, %n : index
    scf.if %inside {
      scf.for %i = %n to %n step %n {
        // expected-error @below {{kernel needs 2 barrier(s) in divergent control flow, but gfx803 allows 0 (divergent-barrier)}}
        gpu.barrier
      }
    } else {
      gpu.barrier
    }
    gpu.return
  }

  gpu.func @carried_into_a_later_iteration(%n: index) kernel {
    %t = gpu.thread_id x
    %r = scf.while (%i = %n) : (index) -> index {
      %again = arith.cmpi ult, %i, %n : index
      scf.condition(%again) %i : index
    } do {
    ^bb0(%i: index):
      // expected-error @below {{1 barrier(s) in divergent control flow}}
      gpu.barrier
      scf.yield %t : index
    }
    gpu.return
  }

  gpu.func @through_private_memory(%n: index) kernel {
    %t = gpu.thread_id x
    %cell = memref.alloca() : memref<index>
    memref.store %t, %cell[] : memref<index>
    %count = memref.load %cell[] : memref<index>
    scf.for %i = %n to %count step %n {
      // expected-error @below {{1 barrier(s) in divergent control flow}}
      gpu.barrier
    }
    gpu.return
  }

  gpu.func @after_early_return(%flags: memref<64xi1>) kernel {
    %t = gpu.thread_id x
    %done = memref.load %flags[%t] : memref<64xi1>
    cf.cond_br %done, ^exit, ^work
  ^exit:
    gpu.return
  ^work:
    // expected-error @below {{1 barrier(s) in divergent control flow}}
    gpu.barrier
    gpu.return
  }

  func.func @synchronize() {
    // expected-error @below {{1 barrier(s) in divergent control flow}}
    gpu.barrier
    return
  }
  gpu.func @in_callee(%counter: memref<i32>, %n: i32) kernel {
    %ticket = memref.atomic_rmw addi %n, %counter[] : (i32, memref<i32>) -> i32
    %won = arith.cmpi eq, %ticket, %n : i32
    scf.if %won {
      func.call @synchronize() : () -> ()
    }
    gpu.return
  }
}
