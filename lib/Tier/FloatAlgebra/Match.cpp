//===- Match.cpp - Applying one rule to a stage ---------------------------===//
//
// A match may inline an elementwise producer that nothing else reads. Every
// matched op must vary along the same axes as the root, and be dead afterwards.
// So no rule adds work, or causes another tensor to be stored.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "refold/Analysis/Formula.h"
#include <map>

using namespace refold;
using namespace refold::algebra;

namespace {
struct Match {
  /// The parts that are still to be compared.
  SmallVector<std::pair<const Form *, Expr>> pending;
  std::map<StringRef, Expr> variables;
  /// The ops that were matched, and the reads that were seen through.
  Exprs consumed;
  AxisSet axes;
  Block *block;
};
} // namespace

/// `value`, or the constant that it reads from a fill.
static Expr asConstant(Expr value) {
  Expr inside = lookThrough(value);
  return inside && inside->isConstant() ? inside : value;
}

/// Turns `math.fpowi` with a constant exponent into `math.powf`.
static Expr asPowF(Expr value) {
  if (!value->is<math::FPowIOp>())
    return value;
  Expr exponent = asConstant(value->operands[1]);
  ExprPool &pool = *value->pool;
  return exponent->isConstant()
             ? pool.apply<math::PowFOp>(
                   {value->operands[0],
                    pool.apply<arith::SIToFPOp>(value->type, {exponent})})
             : value;
}

static bool matchLeaf(const Form &form, Expr value, Match &match) {
  value = asConstant(value);
  if (form.kind == Form::Literal)
    return value->number() == form.literal;
  if (form.kind == Form::Constant &&
      !std::isfinite(value->number().value_or(NAN)))
    return false;
  return match.variables.try_emplace(form.name, value).first->second == value &&
         (form.kind != Form::Finite || isKnownFinite(value));
}

static std::optional<Match> complete(Match match) {
  if (match.pending.empty())
    return match;
  auto [form, value] = match.pending.pop_back_val();
  if (form->kind != Form::Op)
    return matchLeaf(*form, value, match) ? complete(match) : std::nullopt;

  match.consumed.push_back(value);
  if (Expr inside = lookThrough(value)) {
    if (!producerOf(value)->hasOneUse() ||
        producerOf(value)->getBlock() != match.block)
      return std::nullopt;
    match.pending.emplace_back(form, inside);
    return complete(match);
  }
  value = asPowF(value);
  if (!value->name || value->name->getStringRef() != form->name ||
      value->axes != match.axes)
    return std::nullopt;
  Exprs operands = value->operands;
  for (bool swapped : {false, true}) {
    if (swapped && !value->name->hasTrait<OpTrait::IsCommutative>())
      break;
    Match attempt = match;
    for (auto [part, operand] : llvm::zip_equal(form->operands, operands))
      attempt.pending.emplace_back(&part, operand);
    if (std::optional<Match> found = complete(attempt))
      return found;
    std::swap(operands.front(), operands.back());
  }
  return std::nullopt;
}

/// The value of `form`, with the type of `like`. Null if it computes a new
/// constant that overflows, or loses digits to underflow.
static Expr instantiate(const Form &form, const Match &match, Expr like) {
  ExprPool &pool = *like->pool;
  if (form.kind == Form::Literal)
    return pool.number(like->type, form.literal);
  if (form.kind != Form::Op)
    return match.variables.at(form.name);
  auto operands = llvm::map_to_vector(form.operands, [&](const Form &part) {
    return instantiate(part, match, like);
  });
  if (llvm::is_contained(operands, nullptr))
    return nullptr;
  Expr value = pool.apply(OperationName(form.name, pool.getContext()),
                          like->type, operands);
  if (llvm::all_of(operands, std::mem_fn(&ExprNode::isConstant)) &&
      !(value->isConstant() &&
        cast<FloatAttr>(value->attribute).getValue().isNormal()))
    return nullptr;
  return value;
}

/// Whether to avoid an fma. Adding 0 gains nothing. And x * y - x * y must stay
/// 0 even if each side has its own product, as must x * y - max(x * y, z).
static bool resistsFusing(const Match &match) {
  Expr addend = match.variables.at("z"), inside = lookThrough(addend);
  if (addend->number() == 0.0 || llvm::is_contained(match.consumed, inside))
    return true;
  return anyPart(inside ? inside : addend, [](Expr part) {
    return part->is<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
                    arith::MinNumFOp>();
  });
}

/// A narrow float has no digits to spare for regrouping.
static bool suits(const Rule &rule, Expr root) {
  return root->name && isa<FloatType>(root->type) &&
         (!(rule.needs & Reassociate) ||
          root->type.getIntOrFloatBitWidth() >= 32);
}

std::optional<Stage> algebra::applyRule(const Rule &rule, StageOp op,
                                        const Stage &stage) {
  Exprs roots;
  walk(stage.roots(), [&](Expr part) {
    if (suits(rule, part))
      roots.push_back(part);
  });
  for (Expr root : roots) {
    Match start{.axes = root->axes, .block = op->getBlock()};
    start.pending.emplace_back(&rule.before, root);
    std::optional<Match> match = complete(start);
    Expr after = match ? instantiate(rule.after, *match, root) : nullptr;
    if (!after || (rule.needs == Contract && resistsFusing(*match)))
      continue;
    Stage result = stage;
    result.rewrite([&](Expr value) { return replacePart(value, root, after); });
    if (!anyPart(result.roots(), [&](Expr part) {
          return llvm::is_contained(match->consumed, part);
        }))
      return result;
  }
  return std::nullopt;
}
