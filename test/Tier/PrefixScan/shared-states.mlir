// The gradients of tril(Q K^T) V. Those of K and V both need the sum of do_i q_i^T.

// RUN: cat %S/../Inputs/squares.mlir %S/../Inputs/data.mlir %s | tensor-opt --refold-import -o %t
// RUN: tensor-opt %t --refold-tier='prefix-scan prefix-scan-chunk=5' -o %t.chunks
// RUN: FileCheck %s --implicit-check-not=refold.loop --implicit-check-not=32x32 < %t.chunks
// RUN: tensor-opt %t --refold-export | %{run} > %t.source
// RUN: tensor-opt %t.chunks --refold-export | %{run} | diff - %t.source
// RUN: tensor-opt %t.chunks --refold-attach-target='arch=haswell cores=8' --refold-schedule --refold-export \
// RUN:   | %{run} | diff - %t.source

func.func private @lower_scores(%q: !tokens, %k: !tokens) -> !square {
  %s = call @scores(%q, %k) : (!tokens, !tokens) -> !square
  %y = call @tril(%s) : (!square) -> !square
  return %y : !square
}

// One state and two outputs.

// CHECK-LABEL: @keys_and_values(
// CHECK: :3 = refold.loop
func.func @keys_and_values(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !tokens)
    attributes {no_inline} {
  %ds = call @lower_scores(%do, %v) : (!tokens, !tokens) -> !square
  %dk = call @mix_back(%ds, %q) : (!square, !tokens) -> !tokens
  %s = call @lower_scores(%q, %k) : (!tokens, !tokens) -> !square
  %dv = call @mix_back(%s, %do) : (!square, !tokens) -> !tokens
  return %dk, %dv : !tokens, !tokens
}

// Each of the others differs in one thing, and has two loops.

// CHECK-LABEL: @other_factor(
// CHECK-COUNT-2: :2 = refold.loop
func.func @other_factor(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !tokens)
    attributes {no_inline} {
  %ds = call @lower_scores(%do, %v) : (!tokens, !tokens) -> !square
  %dk = call @mix_back(%ds, %q) : (!square, !tokens) -> !tokens
  %s = call @lower_scores(%q, %k) : (!tokens, !tokens) -> !square
  %dv = call @mix_back(%s, %v) : (!square, !tokens) -> !tokens
  return %dk, %dv : !tokens, !tokens
}

// CHECK-LABEL: @other_direction(
// CHECK-COUNT-2: :2 = refold.loop
func.func @other_direction(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !tokens)
    attributes {no_inline} {
  %ds = call @lower_scores(%do, %v) : (!tokens, !tokens) -> !square
  %dk = call @mix_back(%ds, %q) : (!square, !tokens) -> !tokens
  %s = call @lower_scores(%k, %q) : (!tokens, !tokens) -> !square
  %dv = call @mix(%s, %do) : (!square, !tokens) -> !tokens
  return %dk, %dv : !tokens, !tokens
}

// CHECK-LABEL: @one_needs_the_other(
// CHECK-COUNT-2: :2 = refold.loop
func.func @one_needs_the_other(%q: !tokens, %k: !tokens, %v: !tokens, %do: !tokens) -> (!tokens, !tokens)
    attributes {no_inline} {
  %ds = call @lower_scores(%do, %v) : (!tokens, !tokens) -> !square
  %dk = call @mix_back(%ds, %q) : (!square, !tokens) -> !tokens
  %s = call @lower_scores(%q, %dk) : (!tokens, !tokens) -> !square
  %dv = call @mix_back(%s, %do) : (!square, !tokens) -> !tokens
  return %dk, %dv : !tokens, !tokens
}

func.func @main() {
  %q, %k, %v, %do, %x = call @data() : () -> (!tokens, !tokens, !tokens, !tokens, !row)

  %keys_and_values:2 = call @keys_and_values(%q, %k, %v, %do)
      : (!tokens, !tokens, !tokens, !tokens) -> (!tokens, !tokens)
  call @print_tokens(%keys_and_values#0) : (!tokens) -> ()
  call @print_tokens(%keys_and_values#1) : (!tokens) -> ()

  %other_factor:2 = call @other_factor(%q, %k, %v, %do)
      : (!tokens, !tokens, !tokens, !tokens) -> (!tokens, !tokens)
  call @print_tokens(%other_factor#0) : (!tokens) -> ()
  call @print_tokens(%other_factor#1) : (!tokens) -> ()

  %other_direction:2 = call @other_direction(%q, %k, %v, %do)
      : (!tokens, !tokens, !tokens, !tokens) -> (!tokens, !tokens)
  call @print_tokens(%other_direction#0) : (!tokens) -> ()
  call @print_tokens(%other_direction#1) : (!tokens) -> ()

  %one_needs_the_other:2 = call @one_needs_the_other(%q, %k, %v, %do)
      : (!tokens, !tokens, !tokens, !tokens) -> (!tokens, !tokens)
  call @print_tokens(%one_needs_the_other#0) : (!tokens) -> ()
  call @print_tokens(%one_needs_the_other#1) : (!tokens) -> ()
  return
}
