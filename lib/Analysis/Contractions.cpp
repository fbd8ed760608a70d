//===- Contractions.cpp - Reductions that reuse two operands --------------===//

#include "refold/Analysis/Contractions.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using Unit = Contraction::Unit;

bool refold::isCode(Expr value) {
  return isa<IntegerType>(value->type) ? !value->type.isInteger(1)
                                       : bytesOf(value->type) == 1;
}

bool refold::extendsHalf(Expr value) {
  return value->is<arith::ExtFOp>() &&
         isa<Float16Type, BFloat16Type>(value->operands[0]->type);
}

static std::optional<Contraction> join(const Stage &stage, Expr left,
                                       Expr right) {
  constexpr double leastReuse = 4;
  AxisSet rows = left->axes & ~right->axes & stage.parallelAxes(),
          columns = right->axes & ~left->axes & stage.parallelAxes();
  if (!(left->axes & right->axes & stage.reductionAxes()) ||
      std::min(volumeOf(stage, rows), volumeOf(stage, columns)) < leastReuse)
    return std::nullopt;
  return Contraction{left, right, rows, columns, Unit::None};
}

static Unit unitFor(const Stage &stage, Expr left, Expr right) {
  if (!summandOf(stage) || !left->type.isF32() ||
      !stage.allows(Licence::Contract | Licence::Reorder))
    return Unit::None;
  if (extendsHalf(left) && extendsHalf(right) &&
      left->operands[0]->type == right->operands[0]->type)
    return Unit::Halves;
  return extendsHalf(left) || extendsHalf(right) ||
                 stage.allows(Licence::Tf32) || stage.allows(Licence::Split)
             ? Unit::Tf32
             : Unit::None;
}

std::optional<Contraction> refold::matchContraction(const Stage &stage) {
  if (!stage.reduces())
    return std::nullopt;
  if (Expr term = stage.accumulators[0].term; term->is<arith::MulFOp>())
    if (auto product = join(stage, term->operands[0], term->operands[1])) {
      product->unit = unitFor(stage, product->left, product->right);
      return product;
    }
  Exprs accesses = accessesOf(stage.terms());
  for (Expr left : accesses)
    for (Expr right : accesses)
      if (auto pair = join(stage, left, right))
        return pair;
  return std::nullopt;
}

/// How many rows the whole product has, if `access` reads only a tile's few.
static double countAllRows(Expr access, AxisSet rows) {
  ExprPool &pool = *access->pool;
  double count = 1;
  for (auto [position, symbol] :
       llvm::enumerate(llvm::to_vector(pool.getSymbols()))) {
    auto loop = dyn_cast<LoopOp>(symbol.getParentRegion()->getParentOp());
    bool movesRows = llvm::any_of(access->indices, [&](AffineExpr index) {
      return index.isFunctionOfSymbol(position) &&
             (pool.index(index)->axes & rows);
    });
    for (unsigned dim : llvm::seq(loop && movesRows ? loop.getRank() : 0))
      if (symbol == loop.getOffset(dim))
        count *= estimate(loop.getExtents()[dim]);
  }
  return count;
}

std::optional<ThinProduct> refold::matchThinProduct(const Stage &stage) {
  constexpr double mostRows = 16, leastColumns = 4;
  std::optional<Combiner> sum =
      stage.accumulators.size() == 1 ? combinerOf(stage) : std::nullopt;
  Exprs accesses = accessesOf(stage.terms());
  if (!sum || !sum->op->is<arith::AddFOp, arith::AddIOp>() ||
      accesses.empty() || anyPart(stage.terms(), isHeavy))
    return std::nullopt;
  Expr matrix = *std::ranges::max_element(accesses, {}, [&](Expr access) {
    // A code book is gathered at each term, but is not large.
    bool picksTerms = llvm::any_of(access->operands, [&](Expr index) {
      return index->kind != ExprKind::Index &&
             (index->axes & stage.reductionAxes());
    });
    return picksTerms ? 0 : volumeOf(stage, access->axes);
  });
  ThinProduct product{matrix, stage.parallelAxes() & ~matrix->axes,
                      stage.parallelAxes() & matrix->axes};
  auto isReused = [&](Expr access) {
    return (access->axes & matrix->axes & stage.reductionAxes()) &&
           volumeOf(stage, product.columns & ~access->axes) >= leastColumns;
  };
  if (volumeOf(stage, product.rows) > mostRows ||
      llvm::none_of(accesses, isReused) ||
      llvm::any_of(accesses, [&](Expr access) {
        return countAllRows(access, product.rows) > mostRows;
      }))
    return std::nullopt;
  return product;
}

bool refold::decodesPanels(const Stage &stage) {
  if (stage.accumulators.size() != 1)
    return false;
  Expr term = stage.accumulators[0].term;
  auto isWeight = [&](Expr read) {
    return isCode(read) && (read->axes & stage.reductionAxes()) &&
           (read->axes & stage.parallelAxes());
  };
  return term->is<arith::MulFOp, arith::MulIOp>() &&
         llvm::any_of(readsOf(term), isWeight) && matchContraction(stage) &&
         !matchThinProduct(stage);
}
