// autosched-run prints the counters.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t.mlir
// RUN: autosched-run %t.mlir --counters --json=%t.json | FileCheck %s
// CHECK:      negate: ran
// CHECK-NEXT:   {{.*}}: launches 1, waves {{[0-9]+}}
// CHECK-NEXT:     instructions: {{[0-9]+}}, vector {{[0-9]+}}, {{.*}}vector_memory
// CHECK-NEXT:     global loads: 16384 bytes in 128 transactions, 100% coalesced
// CHECK-NEXT:     global stores: 16384 bytes in 128 transactions, 100% coalesced
// RUN: FileCheck %s --check-prefix=JSON < %t.json
// JSON: "kernels": [
// JSON: "load_bytes": 16384,
// JSON: "lds_conflict_cycles": 0

// RUN: not autosched-run %t.mlir --counters --on=hip 2>&1 | FileCheck %s --check-prefix=GPU
// GPU: error: --counters and --hazards need the emulator
func.func @negate(%x: tensor<4096xf32>) -> tensor<4096xf32> {
  %y = arith.negf %x : tensor<4096xf32>
  return %y : tensor<4096xf32>
}
