// The code object has the LDS that the verifier counts, in whichever order the
// backend puts the buffers, and though a part of one is unused.

// RUN: not autosched-opt %s --autosched-verify="device=gfx942 lds-bytes=16" 2>&1 | FileCheck %s --check-prefix=VERIFIER
// RUN: autosched-test-compile %s gfx942 | FileCheck %s
// RUN: autosched-test-compile %s sm_90 | FileCheck %s
// VERIFIER: kernel needs 48 bytes of LDS
// CHECK: threads=2 lds=48

#lds = #gpu.address_space<workgroup>
gpu.module @kernels {
  gpu.func @swap(%words: memref<2xi32>, %halves: memref<2xf16>)
      workgroup(%a: memref<8xi32, #lds>, %b: memref<2xf16, #lds>) kernel
      attributes {known_block_size = array<i32: 2, 1, 1>} {
    %one = arith.constant 1 : index
    %mine = gpu.thread_id x
    %other = arith.xori %mine, %one : index
    %word = memref.load %words[%mine] : memref<2xi32>
    %half = memref.load %halves[%mine] : memref<2xf16>
    memref.store %word, %a[%one] : memref<8xi32, #lds>
    memref.store %half, %b[%mine] : memref<2xf16, #lds>
    gpu.barrier
    %otherWord = memref.load %a[%one] : memref<8xi32, #lds>
    %otherHalf = memref.load %b[%other] : memref<2xf16, #lds>
    memref.store %otherWord, %words[%mine] : memref<2xi32>
    memref.store %otherHalf, %halves[%mine] : memref<2xf16>
    gpu.return
  }
}
