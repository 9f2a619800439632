// The result of a call that is not inlined has the extents that the callee
// gives it, on the device and in host code.

// RUN: autosched-opt %s --autosched="device=gfx942 trials=0 sizes=32" -o %t
// RUN: autosched-run %t --on=emulator --check=%s --sizes=37

!vector = tensor<?xf32>

func.func private @twice(%x: !vector) -> !vector attributes {no_inline} {
  %0 = tensor.concat dim(0) %x, %x : (!vector, !vector) -> !vector
  return %0 : !vector
}

func.func @on_device(%x: !vector) -> (!vector, !vector) {
  %0 = call @twice(%x) : (!vector) -> !vector
  %1 = math.exp %0 : !vector
  %2 = call @twice(%1) : (!vector) -> !vector
  return %1, %2 : !vector, !vector
}

func.func @on_host(%x: !vector) -> !vector {
  vector.print str "host"
  %0 = call @twice(%x) : (!vector) -> !vector
  %1 = math.exp %0 : !vector
  return %1 : !vector
}
