//===- FuseDecoding.cpp - refold-fuse-decoding ----------------------------===//
//
//   sum_k x[i, k] t[j, k],  t[j, k] = float(w[j, k]) * s[j]
//     ->  sum_k x[i, k] (float(w[j, k]) * s[j])
//
// A narrow weight is a code: an integer or an 8-bit float that stands for a
// wider value. Fusion would store the values if several rows use each. Here the
// product reads the codes, and decodes them in registers or a panel at a time.
//
//===----------------------------------------------------------------------===//

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Indices.h"
#include "refold/Machine/MachineModel.h"

#define GEN_PASS_DEF_FUSEDECODINGPASS
#include "refold/Schedule/Passes.h"

using namespace refold;

/// Whether an axis of `stage` runs along just the dimension `dim` of `read`.
static bool spansDim(const Stage &stage, Expr read, unsigned dim) {
  OpBuilder builder(read->source.getDefiningOp());
  std::optional<unsigned> axis = asAxis(read->indices[dim]);
  return axis &&
         stage.axes[*axis].extent == extentOf(builder, read->source, dim);
}

/// The value of a `read` of a map that is padded only along static dimensions,
/// or null. The pieces of a concatenation are read so.
static Expr inlinePadded(const Stage &stage, Expr read) {
  ExprPool &pool = *read->pool;
  auto type = cast<ShapedType>(read->source.getType());
  Expr value = inlineRead(read), inside = pool.boolean(true);
  if (accessesOf(value) != readsOf(value))
    return nullptr;
  for (auto [dim, index, extent] :
       llvm::enumerate(read->indices, type.getShape()))
    if (ShapedType::isStatic(extent))
      inside = both(inside, both(nonNegative(pool, index),
                                 nonNegative(pool, extent - 1 - index)));
    else if (!spansDim(stage, read, dim))
      return nullptr;
  value = replace(value, padWithZeros);
  return select(inside, value, pool.constant(cast<TypedAttr>(read->attribute)));
}

namespace {
/// Traces one factor of a product back to the codes that it is made from.
class Decoder {
public:
  Decoder(const Stage &stage, Expr factor, bool takesHalves)
      : stage(stage), elements(volumeOf(stage, factor->axes)),
        takesHalves(takesHalves) {}

  /// `value` in terms of codes and of small tensors, such as scales, or null.
  Expr trace(Expr value) {
    bool fails = false;
    value = replace(value, [&](Expr part) -> Expr {
      if (!part->isRead() || isSmall(part))
        return nullptr;
      Expr traced = traceRead(part);
      fails |= !traced;
      return traced;
    });
    return fails ? nullptr : value;
  }

  /// Whether `traced` reads fewer bytes than the values would take as `type`.
  bool isNarrower(Expr traced, Type type) const {
    double most = 0;
    for (Expr access : accessesOf(traced))
      if (!isSmall(access) && !readsCodeBook(access))
        most = std::max(most,
                        volumeOf(stage, access->axes) * bytesOf(access->type));
    return most > 0 && most < elements * bytesOf(type);
  }

private:
  bool isSmall(Expr access) const {
    constexpr double leastGroup = 8, mostCodesInWord = 16;
    double share = elements / volumeOf(stage, access->axes);
    return isCode(access) ? share > mostCodesInWord : share >= leastGroup;
  }

  bool readsCodeBook(Expr access) const {
    return !access->isRead() &&
           llvm::any_of(readsOf(access), [&](Expr e) { return !isSmall(e); });
  }

  /// Whether `access` is a gather of wide values, as an embedding is.
  bool gathersValues(Expr access) const {
    return access->kind == ExprKind::Gather && !isSmall(access) &&
           !isCode(access) && !readsCodeBook(access);
  }

  Expr traceRead(Expr read) {
    constexpr unsigned mostStages = 64;
    auto producer = read->source.getDefiningOp<StageOp>();
    if (producer && isElementwise(producer) && isMemoryEffectFree(producer) &&
        ++stages <= mostStages) {
      Expr value =
          read->attribute ? inlinePadded(stage, read) : inlineRead(read);
      if (value && !anyPart(value, [&](Expr part) {
            return isHeavy(part) || gathersValues(part);
          }))
        if (Expr traced = trace(value))
          return traced;
    }
    return isCode(read) || (takesHalves && bytesOf(read->type) == 2) ? read
                                                                     : nullptr;
  }

  const Stage &stage;
  double elements;
  bool takesHalves;
  unsigned stages = 0;
};
} // namespace

/// Whether each total of `op` is rounded to `half` before anything else sees
/// it, perhaps after a bias has been added.
static bool isRoundedTo(StageOp op, Type half) {
  if (getElementTypeOrSelf(op.getType(0)) == half)
    return true;
  return llvm::all_of(op->getUsers(), [&](Operation *user) {
    return isElementwise(user) && user->getNumResults() == 1 &&
           getElementTypeOrSelf(user->getResult(0)) == half;
  });
}

/// ext(trunc(v))  ->  v,  ext(half(code))  ->  float(code)      inside `value`
static Expr skipRoundings(Expr value, Type half) {
  return rewriteUp(value, [&](Expr part) {
    if (!part->is<arith::ExtFOp>() || part->operands[0]->type != half)
      return part;
    Expr rounded = part->operands[0];
    if (rounded->is<arith::TruncFOp>())
      return convert(rounded->operands[0], part->type);
    return rounded->is<arith::SIToFPOp, arith::UIToFPOp, arith::ExtFOp>()
               ? part->pool->apply(*rounded->name, part->type,
                                   rounded->operands)
               : part;
  });
}

/// `factor` with its decoding spelt out, or null.
static Expr decode(StageOp op, const Stage &stage, Expr factor, bool isThin) {
  Expr stored = unwidened(factor);
  // Two halves would be multiplied by an instruction that flushes denormals.
  Decoder decoder(stage, factor, /*takesHalves=*/isThin);
  Expr traced = decoder.trace(stored);
  if (!traced || !decoder.isNarrower(traced, stored->type))
    return nullptr;
  if (stored == factor)
    return traced;
  if (!stage.allows(Licence::Contract) || stage.pinned ||
      !isRoundedTo(op, stored->type))
    return convert(traced, factor->type);
  // With many rows, the weight is packed as a half for the matrix instruction.
  return isThin ? skipRoundings(convert(traced, factor->type), stored->type)
                : convert(skipRoundings(traced, stored->type), factor->type);
}

static void fuseDecoding(RewriterBase &rewriter, StageOp op,
                         const MachineModel &machine) {
  ExprPool pool(op.getContext());
  Stage stage(pool, op);
  if (stage.accumulators.size() != 1 || op.getNumResults() != 1)
    return;
  Expr &term = stage.accumulators[0].term;
  std::optional<ThinProduct> thin = matchThinProduct(stage);
  // A scratchpad's tiles are filled by stages of their own.
  if (!term->is<arith::MulFOp, arith::MulIOp>() ||
      (!thin && (machine.traits.hasScratchpad || !matchContraction(stage))))
    return;
  Exprs factors = term->operands;
  for (Expr &factor : factors) {
    bool isMatrix = thin && llvm::is_contained(readsOf(factor), thin->matrix);
    if (Expr decoded = decode(op, stage, factor, isMatrix))
      factor = decoded;
  }
  if (factors == term->operands)
    return;
  term = pool.with(term, factors);
  stage.replace(rewriter, op);
}

namespace {
struct FuseDecoding : refold::impl::FuseDecodingPassBase<FuseDecoding> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    auto machine = MachineModel::of(getOperation());
    getOperation().walk([&](StageOp op) {
      if (!op->getParentOfType<GroupOp>())
        fuseDecoding(rewriter, op, *machine);
    });
  }
};
} // namespace
