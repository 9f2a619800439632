// RUN: autosched-opt %s --autosched-verify=device=gfx942 --verify-diagnostics

#lds = #gpu.address_space<workgroup>
gpu.module @kernels {
  gpu.func @full() workgroup(%a: memref<16384xf32, #lds>) kernel {
    gpu.return
  }

  // expected-error @below {{kernel needs 98304 bytes of LDS, but gfx942 allows 65536 (lds-bytes) in @oversized}}
  gpu.func @oversized() workgroup(%a: memref<24576xf32, #lds>) kernel {
    gpu.return
  }

  // The sizes alone add up to 65536.
  // expected-error @below {{kernel needs 65552 bytes of LDS, but gfx942 allows 65536}}
  gpu.func @padding() workgroup(%a: memref<1xi8, #lds>, %b: memref<65535xi8, #lds>) kernel {
    gpu.return
  }

  // expected-error @below {{kernel needs 66560 bytes of LDS, but gfx942 allows 65536}}
  gpu.func @strides() workgroup(%a: memref<128x129xf32, strided<[130, 1]>, #lds>) kernel {
    gpu.return
  }

  memref.global "private" @shared : memref<8192xf32, 3>
  func.func @callee() {
    %0 = memref.get_global @shared : memref<8192xf32, 3>
    %1 = memref.get_global @shared : memref<8192xf32, 3>
    return
  }

  // expected-error @below {{kernel needs 66560 bytes of LDS, but gfx942 allows 65536}}
  gpu.func @every_kind() workgroup(%a: memref<4xf16, #lds>) kernel {
    %b = memref.alloc() {alignment = 1024} : memref<4096xcomplex<f32>, #lds>
    func.call @callee() : () -> ()
    gpu.return
  }

  // expected-error @below {{kernel needs 4611686018427387904 bytes of LDS}}
  gpu.func @overflow() workgroup(%a: memref<4294967296x4294967296xf32, #lds>) kernel {
    gpu.return
  }

  gpu.func @dynamic(%n: index) kernel {
    // expected-error @below {{an LDS buffer needs a constant size}}
    %a = memref.alloc(%n) : memref<?xf32, #lds>
    gpu.return
  }
}
