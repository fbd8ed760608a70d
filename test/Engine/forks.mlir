// A child that is forked while other threads call a kernel can call it too.
// RUN: engine-forks %s

func.func @twice(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = arith.addf %x, %x : tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
