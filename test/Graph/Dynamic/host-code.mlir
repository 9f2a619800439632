// Dynamic ops run inside host code, whose results get their shapes as it runs.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=32" -o %t
// DEFINE: %{run} = autosched-run %t --on=emulator
// RUN: %{run} --check=%s --sizes=37
// RUN: %{run} --check=%s --entry=loop --sizes=0

// Files give the sizes, whatever was tuned for.
// RUN: %python -c "import numpy as n; n.save(r'%t.2.npy', n.float32([3, 4])); \
// RUN:   n.save(r'%t.3.npy', n.float32([5, 1, 2]))"
// DEFINE: %{show} = %python -c "import numpy as n; print(n.load(r'%t.out.npy'))"
// RUN: %{run} --entry=print --input=%t.2.npy --output=%t.out.npy > %t.log && %{show} >> %t.log
// RUN: %{run} --entry=print --input=%t.3.npy --output=%t.out.npy >> %t.log && %{show} >> %t.log
// RUN: FileCheck %s --input-file=%t.log
// CHECK: {{^9$}}
// CHECK: [12. 20.]
// CHECK: {{^25$}}
// CHECK: [30. 2. 6.]

!matrix = tensor<?x?xf32>

func.func @loop(%a: !matrix, %x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %0 = scf.for %step = %c0 to %c3 step %c1 iter_args(%v = %x) -> tensor<?xf32> {
    %next = linalg.matvec ins(%a, %v : !matrix, tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  %1 = arith.negf %0 : tensor<?xf32>
  return %1 : tensor<?xf32>
}

func.func @print(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %0 = arith.mulf %x, %x : tensor<?xf32>
  %first = tensor.extract %0[%c0] : tensor<?xf32>
  vector.print %first : f32
  %1 = arith.addf %0, %x : tensor<?xf32>
  return %1 : tensor<?xf32>
}
