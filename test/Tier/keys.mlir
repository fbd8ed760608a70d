// RUN: tensor-opt %S/../Inputs/logsumexp.mlir --refold-import --refold-attach-target=block=2 -o %t
// DEFINE: %{tier} = tensor-opt %t --refold-tier

// With nothing on, the tier is the identity. It does not even tidy this file.
// RUN: %{tier} | diff - %t
// RUN: %{tier}=profile=reproducible | diff - %t
// RUN: %{tier}=online-softmax-block=16 | diff - %t
// RUN: %{tier}='profile=balanced online-softmax=false fp-contract=0 fp-reorder=False' | diff - %t
// RUN: tensor-opt %s -o %t.untidy
// RUN: tensor-opt %s --refold-tier | diff - %t.untidy
func.func @untidy(%x: f32) {
  %dead = refold.map_reduce (%i = 1) {
    refold.yield %x : f32
  } outs([%i] : tensor<1xf32>)
  return
}

// RUN: %{tier}=profile=balanced | FileCheck %s --check-prefixes=FOLD,BOTH
// RUN: %{tier}=profile=approximate | FileCheck %s --check-prefixes=FOLD,BOTH
// FOLD: refold.loop {{.*}} = 256 by 32
// BOTH: licence<contract, reorder>

// A key overrides the profile, in either direction and on either side of it.
// RUN: %{tier}=online-softmax | FileCheck %s --check-prefix=FOLD --implicit-check-not=licence
// RUN: %{tier}='online-softmax=true profile=reproducible' | FileCheck %s --check-prefix=FOLD
// RUN: %{tier}='online-softmax=false profile=balanced' \
// RUN:   | FileCheck %s --check-prefix=BOTH --implicit-check-not=refold.loop
// RUN: %{tier}='profile=balanced fp-contract=false' | FileCheck %s --check-prefix=REORDER
// RUN: %{tier}='profile=balanced fp-reorder=false' | FileCheck %s --check-prefix=CONTRACT
// REORDER: licence<reorder>
// CONTRACT: licence<contract>

// The members for squares are on from `balanced`, and each has a key.
// DEFINE: %{gradient} = tensor-opt %S/../../examples/attention-gradient.mlir --refold-import \
// DEFINE:   --refold-attach-target=arch=haswell --refold-tier
// DEFINE: %{joined} = tensor-opt %S/../../examples/joined-scores.mlir --refold-import \
// DEFINE:   --refold-attach-target=arch=haswell --refold-tier
// DEFINE: %{off} = 2>&1 | FileCheck %s --check-prefix=OFF
// RUN: %{gradient}='profile=balanced require=exchange-sums,recompute' -o /dev/null
// RUN: %{gradient}='profile=approximate require=exchange-sums,recompute' -o /dev/null
// RUN: %{joined}='profile=balanced require=split-seams' -o /dev/null
// RUN: not %{gradient}='profile=balanced exchange-sums=false require=exchange-sums' %{off}
// RUN: not %{gradient}='profile=balanced recompute=false require=recompute' %{off}
// RUN: not %{joined}='profile=balanced split-seams=false require=split-seams' %{off}
// OFF: is required, but is not enabled

// Any member can be left out by its name.
// RUN: %{tier}='profile=balanced online-softmax disable=online-softmax' \
// RUN:   | FileCheck %s --check-prefix=BOTH --implicit-check-not=refold.loop
// RUN: %{tier}='profile=balanced disable=online-softmax,float-algebra' | diff - %t
// RUN: not %{tier}=disable=flash 2>&1 | FileCheck %s --check-prefix=MEMBER
// MEMBER: error: disable names 'flash', but the members are recurrence, split-seams, exchange-sums, online-softmax,

// A size overrides the target's.
// RUN: %{tier}='online-softmax online-softmax-block=auto' | FileCheck %s --check-prefix=FOLD
// RUN: %{tier}='online-softmax online-softmax-block=48' | FileCheck %s --check-prefix=SIZED
// SIZED: refold.loop {{.*}} = 256 by 48
// RUN: %{gradient}='profile=balanced recompute-block=48' | FileCheck %s --check-prefix=ROWS
// ROWS: refold.loop {{.*}} = 2048 by 48

// DEFINE: %{refuses} = 2>&1 | FileCheck %s --check-prefix=BAD
// RUN: not %{tier}=profile=fast %{refuses} -DKEY=profile -DVALUE=fast \
// RUN:   -DWANTED='reproducible, balanced or approximate'
// RUN: not %{tier}=fp-reorder=maybe %{refuses} -DKEY=fp-reorder -DVALUE=maybe -DWANTED='true or false'
// RUN: not %{tier}=winograd=2 %{refuses} -DKEY=winograd -DVALUE=2 -DWANTED='true or false'
// REDEFINE: %{refuses} = 2>&1 | FileCheck %s --check-prefix=BAD -DWANTED='auto, 0 or a size'
// RUN: not %{tier}=online-softmax-block=-1 %{refuses} -DKEY=online-softmax-block -DVALUE=-1
// RUN: not %{tier}=online-softmax-block=1.5 %{refuses} -DKEY=online-softmax-block -DVALUE=1.5
// RUN: not %{tier}=prefix-scan-chunk=4294967296 %{refuses} -DKEY=prefix-scan-chunk -DVALUE=4294967296
// RUN: not %{tier}=recompute-block=-1 %{refuses} -DKEY=recompute-block -DVALUE=-1
// BAD: error: [[KEY]] must be [[WANTED]], not '[[VALUE]]'

// RUN: not %{tier}=online-softmin 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: no such option online-softmin
// RUN: not %{tier}=max-rounds=many 2>&1 | FileCheck %s --check-prefix=ROUNDS
// ROUNDS: 'many' value invalid

// One round is enough, and none is not.
// RUN: %{tier}='profile=balanced max-rounds=1' | FileCheck %s --check-prefix=FOLD
// RUN: not %{tier}='online-softmax max-rounds=0' 2>&1 | FileCheck %s --check-prefix=CAP
// CAP: error: online-softmax still rewrites after max-rounds=0
