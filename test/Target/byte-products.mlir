// A product under a select is not part of the sum around it, though LLVM's
// search for dot products takes it for one.

// RUN: autosched-opt %s --autosched="device=gfx90a trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s
// RUN: autosched-opt %s --autosched="device=gfx1100 trials=0" -o %t
// RUN: autosched-run %t --on=emulator --check=%s

!bytes = tensor<67xi8>
!words = tensor<67xi32>
func.func @masked_sum(%a: !bytes, %b: !bytes, %c: !bytes, %d: !bytes, %mask: tensor<67xi1>) -> !words {
  %wideA = arith.extsi %a : !bytes to !words
  %wideB = arith.extsi %b : !bytes to !words
  %wideC = arith.extsi %c : !bytes to !words
  %wideD = arith.extsi %d : !bytes to !words
  %first = arith.muli %wideA, %wideB : !words
  %second = arith.muli %wideC, %wideD : !words
  %zero = arith.constant dense<0> : !words
  %masked = arith.select %mask, %second, %zero : tensor<67xi1>, !words
  %sum = arith.addi %first, %masked : !words
  return %sum : !words
}
