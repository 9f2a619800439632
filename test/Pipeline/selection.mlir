// Functions that are not opted in come out as they went in, and still run.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0" -o %t.mlir
// RUN: FileCheck %s --check-prefix=IR --input-file=%t.mlir
// RUN: autosched-opt %s | sed -n '/@scale :/,/^}/p' | sed '$d' > %t.before
// RUN: %python -c "import sys; a, b = (open(x).read() for x in sys.argv[1:]); \
// RUN:   kept = a[: a.index('  func.func private @hot')]; assert '@main' in kept and kept in b" \
// RUN:   %t.before %t.mlir

// RUN: mlir-opt %t.mlir --convert-elementwise-to-linalg \
// RUN:       --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" \
// RUN:       --convert-linalg-to-loops \
// RUN:       --convert-scf-to-cf --gpu-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner --entry-point-result=void \
// RUN:       --shared-libs=%{lib}/libAutoschedRuntime.so,%{lib}/libAutoschedEmulator.so \
// RUN:       --shared-libs=%{llvm-lib}/libmlir_runner_utils.so,%{llvm-lib}/libmlir_c_runner_utils.so \
// RUN:   | FileCheck %s

!v = tensor<3xf32>

memref.global "private" constant @scale : memref<f32> = dense<10.0>
func.func private @printMemrefF32(tensor<*xf32>)

// Both sides call it.
func.func private @twice(%x: !v) -> !v {
  %0 = arith.addf %x, %x : !v
  return %0 : !v
}

func.func private @negate(%x: !v) -> !v attributes {autosched.compile = false} {
  %0 = arith.negf %x : !v
  return %0 : !v
}

// It has a name that the stages would give.
func.func @square_run() {
  return
}

// CHECK: [-4, -64, -324]
// CHECK: [-80, -1280, -6480]
func.func @main() {
  %x = arith.constant dense<[1.0, 4.0, 9.0]> : !v
  %0 = call @twice(%x) : (!v) -> !v
  %1 = call @hot(%0) : (!v) -> !v
  %any = tensor.cast %1 : !v to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}

func.func private @hot(%x: !v) -> !v attributes {autosched.compile} {
  %0 = call @square(%x) : (!v) -> !v
  %1 = call @negate(%0) : (!v) -> !v
  %any = tensor.cast %1 : !v to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  %2 = call @twice(%1) : (!v) -> !v
  %global = memref.get_global @scale : memref<f32>
  %scale = memref.load %global[] : memref<f32>
  %scales = tensor.splat %scale : !v
  %3 = arith.mulf %2, %scales : !v
  return %3 : !v
}

func.func @square(%x: !v) -> !v attributes {autosched.compile = true} {
  %0 = arith.mulf %x, %x : !v
  return %0 : !v
}

// RUN: autosched-run %t.mlir --entry=square --check=%s

// An entry drops what it does not reach, but still leaves alone what is opted out.
// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 entry=hot" \
// RUN:   | FileCheck %s --check-prefix=ENTRY --implicit-check-not=@main
// RUN: not autosched-opt %s --autosched="device=gfx942 trials=0 entry=negate" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OUT
// ENTRY: arith.negf {{.*}} : tensor<3xf32>
// ENTRY: func.func @hot(%{{.*}}: memref<3xf32>
// OUT: error: the entry @negate is marked autosched.compile = false

// IR:      func.func private @hot(%[[X:.*]]: tensor<3xf32>) -> tensor<3xf32> {
// IR-NEXT:   bufferization.to_buffer %[[X]] read_only
// IR-NEXT:   call @hot_buffers(
// IR-DAG: func.func private @negate_buffers(%{{.*}}: memref<3xf32>) -> memref<3xf32> {
// IR-DAG: func.func @square({{.*}} autosched.run = @square_run_0
// IR-DAG: gpu.binary
