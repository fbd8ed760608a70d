//===- Widths.cpp - Which values of a loop are worth storing --------------===//

#include "refold/Analysis/Widths.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace refold;

/// How much a product with weights may grow, as the gates of an LSTM do.
constexpr double layerGrowth = 8;

double refold::sizeOf(Value tensor) {
  double size = 1;
  for (int64_t extent : cast<ShapedType>(tensor.getType()).getShape())
    size *= ShapedType::isDynamic(extent) ? typicalExtent : extent;
  return size;
}

/// As `sizeOf` counts an extent. A bound would make the two disagree.
static double countOf(OpFoldResult extent) {
  return getConstantIntValue(extent).value_or(typicalExtent);
}

static double countOf(const Stage &stage, AxisSet axes) {
  double count = 1;
  for (AffineExpr axis : stage.indicesOf(axes))
    count *= countOf(stage.axes[*asAxis(axis)].extent);
  return count;
}

double Widths::originOf(Value whole) {
  constexpr unsigned maxDepth = 32;
  if (auto known = wholes.find(whole); known != wholes.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  double origin = sizeOf(whole);
  Operation *op = whole.getDefiningOp();
  if (depth > maxDepth || !op)
    return origin;
  if (auto series = matchSeries(whole)) {
    origin = std::min(origin, originOf(series->first, series->second));
  } else if (isElementwise(op)) {
    Stage stage(pool, cast<StageOp>(op));
    double largest = 1;
    for (Expr access : accessesOf(stage.values()))
      largest =
          std::max(largest, access->isRead() ? originOf(access->source)
                                             : countOf(stage, access->axes));
    origin = std::min(origin, largest);
  }
  return wholes[whole] = origin;
}

double Widths::ownOriginOf(StepLoop loop, Operation *op) {
  if (auto known = owns.find(op); known != owns.end())
    return known->second;
  auto inner = dyn_cast<StageOp>(op);
  if (!inner) {
    double origin = 0;
    for (Region &region : op->getRegions())
      for (Operation &nested : region.getOps())
        origin = std::max(origin, ownOriginOf(loop, &nested));
    return owns[op] = origin;
  }
  Stage stage(pool, inner);
  AffineExpr step = pool.symbol(loop.getStep());
  double length = countOf(loop.getLength()), origin = 0, varying = 0;
  bool hasWeights = false;
  for (Expr access : accessesOf(stage.roots())) {
    double size = length * countOf(stage, access->axes);
    bool moves = anyPart(access, [&](Expr part) {
      return llvm::any_of(part->indices, [&](AffineExpr index) {
        return coefficientOf(index, step) != 0;
      });
    });
    bool isInside =
        loop->getRegion().isAncestor(Value(access->source).getParentRegion());
    if (moves && !isInside)
      origin = std::max(origin, access->isRead()
                                    ? std::min(size, originOf(access->source))
                                    : size);
    if (moves || isInside)
      varying = std::max(varying, size);
    else
      hasWeights |= (access->axes & stage.reductionAxes()) &&
                    (access->axes & stage.parallelAxes());
  }
  if (hasWeights)
    origin = std::max(origin, std::min(layerGrowth * varying,
                                       length * sizeOf(op->getResult(0))));
  return owns[op] = origin;
}

double Widths::originOf(StepLoop loop, Value value) {
  double origin = countOf(loop.getLength());
  llvm::SetVector<Value> sources = loop.sourcesOf(value);
  for (unsigned state : loop.statesBehind(value))
    sources.insert_range(loop.sourcesOf(loop.after(state)));
  for (Value source : sources)
    if (Operation *op = source.getDefiningOp())
      origin = std::max(origin, ownOriginOf(loop, op));
  return origin;
}

bool Widths::isWideInput(StepLoop loop, Value whole) {
  return sizeOf(whole) > std::max(originOf(whole), countOf(loop.getLength()));
}

double Widths::widthOf(StepLoop loop, Value value) {
  return countOf(loop.getLength()) * sizeOf(value) / originOf(loop, value);
}

std::optional<StepReader> StepReader::match(StageOp op, const Stage &stage,
                                            Widths &widths) {
  ExprPool &pool = *stage.pool;
  // Of several loops, only the last can have all that the stage reads.
  std::optional<StepLoop> last;
  Expr read = nullptr;
  for (Expr access : readsOf(stage.roots())) {
    auto series = matchSeries(access->source);
    if (series && series->first.getOp()->getBlock() == op->getBlock() &&
        widths.isWide(series->first, series->second) &&
        (!last || last->getOp()->isBeforeInBlock(series->first))) {
      last = series->first;
      read = access;
    }
  }
  AxisSet along = last ? pool.index(read->indices[0])->axes : 0;
  if (!llvm::has_single_bit(along))
    return std::nullopt;
  unsigned axis = llvm::countr_zero(along);
  AffineExpr forwards = pool.axis(axis),
             backwards =
                 pool.simplify(pool.symbol(last->getLength()) - 1 - forwards);

  auto fits = [&](StepLoop loop, AffineExpr step) {
    if (!isEqualConstantIntOrValue(stage.axes[axis].extent, loop.getLength()) ||
        loop.asserts() || !llvm::is_contained({forwards, backwards}, step))
      return false;
    // The stage may count on an assertion that follows the loop.
    if (loop.getOp()->isBeforeInBlock(op) &&
        llvm::any_of(llvm::make_range(Block::iterator(loop.getOp()),
                                      Block::iterator(op)),
                     llvm::IsaPred<cf::AssertOp>))
      return false;
    llvm::SetVector<Operation *> later =
        usersOf(loop, [](Operation *) { return true; });
    auto waits = [&](Value value) {
      Operation *producer = value.getDefiningOp();
      return producer != loop && later.contains(producer);
    };
    bool needsLater = false;
    op->walk([&](Operation *inner) {
      needsLater |= llvm::any_of(inner->getOperands(), waits);
    });
    return !needsLater &&
           !usersOf(op, [](Operation *) { return true; }).contains(loop) &&
           llvm::all_of(accessesOf(stage.roots()), [&](Expr access) {
             return access->source.getDefiningOp() != loop ||
                    (matchSeries(access->source) && access->isRead() &&
                     access->indices[0] == step);
           });
  };
  if (fits(*last, read->indices[0]))
    return StepReader{*last, axis, read->indices[0]};
  // A gradient reads the states, and needs results of their loop. The loop that
  // runs backwards over those states can take it.
  AffineExpr mirrored = read->indices[0] == forwards ? backwards : forwards;
  for (unsigned number : last->getSeries())
    for (Operation *user : last->getOp()->getResult(number).getUsers())
      if (auto loop = StepLoop::match(user->getParentOp());
          loop && loop->getOp()->getBlock() == op->getBlock() &&
          widths.isWide(*last, last->recordedIn(number)) &&
          fits(*loop, mirrored))
        return StepReader{*loop, axis, mirrored};
  return std::nullopt;
}

Stage StepReader::enter(OpBuilder &builder, Stage stage) const {
  ExprPool &pool = *stage.pool;
  Indices point = stage.identity();
  point[axis] = step.replace(pool.axis(axis), pool.symbol(loop.getStep()));
  stage.axes[axis].extent = builder.getIndexAttr(1);
  stage.rewrite([&](Expr root) {
    return replace(substitute(root, point), [&](Expr part) -> Expr {
      if (!part->source || part->source.getDefiningOp() != loop)
        return nullptr;
      return pool.read(matchSeries(part->source)->second,
                       ArrayRef(part->indices).drop_front(), part->attribute);
    });
  });
  builder.setInsertionPoint(loop->getYield());
  return stage;
}
