//===- TraceRegisters.cpp - Follows the registers of wgmma ----------------===//
//
// A `wgmma` holds its registers until its wait, but LLVM IR has only values. So
// a value that is an accumulator or an A operand gets a tag, which is an epoch,
// and the tag travels with it through phis and other plain moves:
//
//   %d = wgmma ...           %tag = getLastWgmma()
//   %e = phi [%d], ...       %tag.e = phi [%tag], ...
//                            readAccumulator(%tag.e)
//   %f = fmul %e, %s         %written = getEpoch()
//                            noteOperand(%written)
//   %g = wgmma %f, ...
//
// The tags exist at run time, so the checks are exact on every path.
//
//===----------------------------------------------------------------------===//

#include "HookBuilder.h"
#include "Hooks.h"
#include "Steps.h"
#include "WgmmaCall.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

/// Whether `value` only gives other values a new name or shape.
static bool isMove(const Value *value) {
  return isa<PHINode, ExtractValueInst, InsertValueInst, ExtractElementInst,
             InsertElementInst, ShuffleVectorInst, BitCastInst, FreezeInst>(
      value);
}

namespace {
/// Tags values. A move has the latest tag of its operands, and 0 is no tag.
class Tagger {
public:
  /// `tagSource` builds the tag of an instruction that is no move. Only the
  /// instructions that `admits` accepts have tags.
  Tagger(HookBuilder &builder, std::function<bool(Value *)> admits,
         uint32_t (*tagSource)())
      : builder(builder), admits(std::move(admits)), tagSource(tagSource) {}

  Value *getTag(Value *value);

  /// Builds the latest of the tags of `values` at the insertion point.
  template <typename Range>
  Value *getLatest(Range &&values) {
    SmallSetVector<Value *, 4> distinct;
    for (Value *value : values)
      if (Value *tag = getTag(value); !isa<Constant>(tag))
        distinct.insert(tag);
    Value *latest = distinct.empty() ? builder.getInt32(0) : distinct.front();
    for (Value *tag : drop_begin(distinct, !distinct.empty()))
      latest =
          builder.CreateSelect(builder.CreateICmpUGT(tag, latest), tag, latest);
    return latest;
  }

private:
  HookBuilder &builder;
  std::function<bool(Value *)> admits;
  uint32_t (*tagSource)();
  DenseMap<Value *, Value *> tags;
};
} // namespace

Value *Tagger::getTag(Value *value) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !admits(value))
    return builder.getInt32(0);
  if (Value *known = tags.lookup(value))
    return known;

  IRBuilderBase::InsertPointGuard guard(builder);
  if (auto *phi = dyn_cast<PHINode>(value)) {
    builder.SetInsertPoint(phi);
    PHINode *tag = builder.CreatePHI(builder.getInt32Ty(), 2);
    tags[value] = tag;
    for (auto [incoming, from] :
         zip_equal(phi->incoming_values(), phi->blocks()))
      tag->addIncoming(getTag(incoming), from);
    return tag;
  }
  builder.SetInsertPoint(instruction->getNextNode());
  Value *tag = isMove(value) ? getLatest(instruction->operand_values())
                             : builder.callHook(tagSource);
  return tags[value] = tag;
}

/// The calls, and all that their results are moved to.
static SetVector<Value *> findResults(ArrayRef<WgmmaCall> wgmmas) {
  SetVector<Value *> results;
  for (WgmmaCall wgmma : wgmmas)
    results.insert(wgmma.call);
  for (size_t next = 0; next < results.size(); ++next)
    for (User *user : results[next]->users())
      if (isMove(user))
        results.insert(user);
  return results;
}

/// Checks each read of a result. A `wgmma` may accumulate onto one in flight.
static void checkReads(ArrayRef<Instruction *> original, Tagger &producers,
                       HookBuilder &builder) {
  SmallPtrSet<Value *, 8> checked;
  for (Instruction *instruction : original) {
    if (isMove(instruction))
      continue;
    std::optional<WgmmaCall> wgmma = WgmmaCall::match(instruction);
    builder.SetInsertPoint(instruction);
    for (Value *operand : wgmma ? wgmma->getInputs() : instruction->operands())
      if (Value *tag = producers.getTag(operand);
          !isa<Constant>(tag) && checked.insert(tag).second)
        builder.callHook(Hooks::readAccumulator, tag);
    // One check holds until a fence or a wait may have come.
    if (instruction->isTerminator() ||
        (isa<CallInst>(instruction) && instruction->mayHaveSideEffects()))
      checked.clear();
  }
}

/// A loop writes the same register each time that it computes an A operand.
static void checkFactorWrites(WgmmaCall wgmma, Tagger &producers,
                              HookBuilder &builder) {
  if (!wgmma.getSite().a.inRegisters)
    return;
  auto *last = cast<Instruction>(builder.allocateWords(1));
  builder.SetInsertPoint(last->getNextNode());
  builder.CreateStore(builder.getInt32(0), last);
  auto *tag = cast<Instruction>(producers.getTag(wgmma.call));
  builder.SetInsertPoint(tag->getNextNode());
  builder.CreateStore(tag, last);

  for (Value *word : wgmma.getA()) {
    while (isa<BitCastInst, ExtractValueInst, ExtractElementInst>(word))
      word = cast<Instruction>(word)->getOperand(0);
    if (auto *writer = dyn_cast<Instruction>(word)) {
      builder.SetInsertPoint(*writer->getInsertionPointAfterDef());
      builder.callHook(Hooks::writeFactor,
                       builder.CreateLoad(builder.getInt32Ty(), last));
    }
  }
}

void sim::traceWgmmaRegisters(Function &function) {
  SmallVector<Instruction *> original(
      make_pointer_range(instructions(function)));
  SmallVector<WgmmaCall> wgmmas;
  for (Instruction *instruction : original)
    if (std::optional<WgmmaCall> wgmma = WgmmaCall::match(instruction))
      wgmmas.push_back(*wgmma);
  if (wgmmas.empty())
    return;

  HookBuilder builder(function.getContext());
  SetVector<Value *> results = findResults(wgmmas);
  Tagger producers(
      builder, [&](Value *value) { return results.contains(value); },
      Hooks::getLastWgmma);
  Tagger writes(
      builder, [](Value *value) { return !WgmmaCall::match(value); },
      Hooks::getEpoch);
  checkReads(original, producers, builder);
  for (WgmmaCall wgmma : wgmmas) {
    builder.SetInsertPoint(wgmma.call);
    builder.callHook(
        Hooks::noteOperand,
        {writes.getLatest(concat<Use>(wgmma.getA(), wgmma.getAccumulators())),
         producers.getLatest(wgmma.getAccumulators())});
    checkFactorWrites(wgmma, producers, builder);
  }
}
