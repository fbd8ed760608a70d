//===- Intrinsics.cpp - x86 instructions on any machine -------------------===//

#include "Intrinsics.h"
#include "refold/Target/CPU/Chips.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicsX86.h"

using namespace llvm;
using namespace llvm::Intrinsic;

/// The last two operands are the factors, and any other holds the sums.
static Value *expandDotProduct(IRBuilder<> &builder, IntrinsicInst *dot) {
  auto *type = cast<FixedVectorType>(dot->getType());
  Value *left = dot->getArgOperand(dot->arg_size() - 2),
        *right = dot->getArgOperand(dot->arg_size() - 1),
        *sums = dot->arg_size() > 2 ? dot->getArgOperand(0)
                                    : Constant::getNullValue(type);
  unsigned terms = 32 / left->getType()->getScalarSizeInBits();
  for (unsigned term : reverse(seq(terms))) {
    auto fieldOf = [&](Value *factor, bool isSigned) {
      Value *field = builder.CreateShuffleVector(
          factor, createStrideMask(term, terms, type->getNumElements()));
      return type->isFPOrFPVectorTy()
                 ? builder.CreateFPExt(field, type)
                 : builder.CreateIntCast(field, type, isSigned);
    };
    Value *a = fieldOf(left, /*isSigned=*/terms == 2),
          *b = fieldOf(right, true);
    sums = type->isFPOrFPVectorTy()
               ? builder.CreateFAdd(sums, builder.CreateFMul(a, b))
               : builder.CreateAdd(sums, builder.CreateMul(a, b));
  }
  return sums;
}

static Value *expandPermutation(IRBuilder<> &builder, IntrinsicInst *call) {
  unsigned lanes = cast<FixedVectorType>(call->getType())->getNumElements();
  Value *places = builder.CreateAnd(call->getArgOperand(1), lanes - 1),
        *result = PoisonValue::get(call->getType());
  for (unsigned lane : seq(lanes)) {
    Value *place = builder.CreateExtractElement(places, lane);
    result = builder.CreateInsertElement(
        result, builder.CreateExtractElement(call->getArgOperand(0), place),
        lane);
  }
  return result;
}

namespace {
struct Expansion {
  ID intrinsic;
  /// The instruction exists if either feature does.
  StringLiteral feature, alternative;
  Value *(*expand)(IRBuilder<> &, IntrinsicInst *);
};
} // namespace

// clang-format off
constexpr Expansion expansions[] = {
  {x86_avx512bf16_dpbf16ps_128, "avx512bf16", "",        expandDotProduct},
  {x86_avx512bf16_dpbf16ps_256, "avx512bf16", "",        expandDotProduct},
  {x86_avx512bf16_dpbf16ps_512, "avx512bf16", "",        expandDotProduct},
  {x86_avx512_vpdpbusd_128,     "avx512vnni", "avxvnni", expandDotProduct},
  {x86_avx512_vpdpbusd_256,     "avx512vnni", "avxvnni", expandDotProduct},
  {x86_avx512_vpdpbusd_512,     "avx512vnni", "",        expandDotProduct},
  {x86_sse2_pmadd_wd,           "sse2",       "",        expandDotProduct},
  {x86_avx2_pmadd_wd,           "avx2",       "",        expandDotProduct},
  {x86_avx512_pmaddw_d_512,     "avx512bw",   "",        expandDotProduct},
  {x86_avx2_permps,             "avx2",       "",        expandPermutation},
  {x86_avx512_permvar_sf_512,   "avx512f",    "",        expandPermutation}};
// clang-format on

void refold::cpu::adaptPrefetch(IntrinsicInst *prefetch,
                                const TargetMachine &machine) {
  constexpr unsigned localityOperand = 2, allCaches = 3;
  auto *locality = cast<ConstantInt>(prefetch->getArgOperand(localityOperand));
  if (locality->isZero() && !hasFeature(machine, "sse4a"))
    prefetch->setArgOperand(localityOperand,
                            ConstantInt::get(locality->getType(), allCaches));
}

void refold::cpu::expandIfMissing(IntrinsicInst *call,
                                  const TargetMachine &machine) {
  const auto *row = std::ranges::find(expansions, call->getIntrinsicID(),
                                      &Expansion::intrinsic);
  if (row == std::end(expansions) || hasFeature(machine, row->feature) ||
      hasFeature(machine, row->alternative))
    return;
  IRBuilder<> builder(call);
  call->replaceAllUsesWith(row->expand(builder, call));
  call->eraseFromParent();
}
