//===- Squares.cpp - Tensors that outgrow their sources -------------------===//

#include "refold/Analysis/Squares.h"

#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/StepLoop.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace refold;

/// Bounds the search through a chain of maps.
constexpr unsigned maxDepth = 256;

/// Up to this many terms, a sum costs little more than a trip to memory.
constexpr double fewTerms = 128;

static double sizeOf(const Stage &stage, AxisSet axes) {
  double size = 1;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (axes & axisBit(position))
      size *=
          boundOf(axis.extent)
              .value_or(axis.reduces ? Square::headExtent : Square::longExtent);
  return size;
}

/// The elements that `access` reads. With padding or a gather, those may be
/// fewer than its points.
static double sizeOf(const Stage &stage, Expr access) {
  double elements = 1;
  for (int64_t extent : cast<ShapedType>(access->source.getType()).getShape())
    elements *= ShapedType::isDynamic(extent) ? Square::longExtent : extent;
  return std::min(elements, sizeOf(stage, access->axes));
}

/// The dimension of the result that `axis` runs along.
static std::optional<unsigned> dimOf(const Stage &stage, unsigned axis) {
  const Indices &indices = stage.outputs[0].indices;
  const AffineExpr *found = llvm::find(indices, stage.pool->axis(axis));
  return found == indices.end()
             ? std::nullopt
             : std::optional<unsigned>(found - indices.begin());
}

/// Whether `array` takes no reduction to compute, as a mask or a bias does not.
static bool isGiven(Value array, unsigned depth = 8) {
  Operation *op = array.getDefiningOp();
  return !op || (depth > 0 && (op->getNumRegions() == 0 || isElementwise(op)) &&
                 llvm::all_of(op->getOperands(), [&](Value operand) {
                   return !isa<ShapedType>(operand.getType()) ||
                          isGiven(operand, depth - 1);
                 }));
}

std::optional<Square> Squares::inherit(const Stage &stage, Expr read) {
  std::optional<Square> square =
      read->isRead() ? find(read->source) : std::nullopt;
  if (!square)
    return std::nullopt;
  for (unsigned &side : square->sides) {
    AxisSet axes = axesAt(read, side);
    std::optional<unsigned> dim =
        axes ? dimOf(stage, longestOf(stage, axes)) : std::nullopt;
    if (!dim)
      return std::nullopt;
    side = *dim;
  }
  return square->sides[0] != square->sides[1] ? square : std::nullopt;
}

/// The two longest axes that the value varies along, and no one read does.
static std::optional<std::array<unsigned, 2>> findSides(const Stage &stage) {
  Exprs roots = stage.reduces() ? stage.terms() : stage.values(),
        reads = readsOf(roots);
  std::optional<std::array<unsigned, 2>> sides;
  double longest = 0;
  for (unsigned second : llvm::seq(stage.axes.size()))
    for (unsigned first : llvm::seq(second)) {
      AxisSet pair = axisBit(first) | axisBit(second);
      auto usesBoth = [&](Expr part) { return !(pair & ~part->axes); };
      // An embedding reads its table as any stage reads a matrix.
      auto picksRows = [&](Expr part) {
        return part->kind == ExprKind::Gather && usesBoth(part) &&
               llvm::none_of(part->operands, usesBoth) &&
               llvm::any_of(part->operands, [&](Expr index) {
                 return index->kind == ExprKind::Index && (index->axes & pair);
               });
      };
      if ((pair & stage.reductionAxes()) || llvm::none_of(roots, usesBoth) ||
          llvm::any_of(reads, usesBoth) || anyPart(roots, picksRows) ||
          sizeOf(stage, pair) < longest)
        continue;
      longest = sizeOf(stage, pair);
      sides = {*dimOf(stage, first), *dimOf(stage, second)};
    }
  return sides;
}

std::optional<Square> Squares::measure(const Stage &stage, double least) {
  double sources = 1;
  std::optional<Square> result;
  for (Expr access : accessesOf(stage.roots())) {
    double size = sizeOf(stage, access);
    // A reduction would compute a square that it reuses many times over.
    if (!stage.reduces() || access->axes == stage.allAxes())
      if (std::optional<Square> square = inherit(stage, access)) {
        size /= square->growth;
        result = result && result->isCostly ? result : square;
      }
    sources += size;
  }
  double growth = sizeOf(stage, stage.parallelAxes()) / sources;
  if (growth <= least)
    return std::nullopt;
  // A stage inherits the sides of a square that it reads, unless that is cheap
  // and its own are longer. A dropout mask reads one seed for each head and
  // row, but its sides are the rows and the columns.
  auto areaOf = [&](std::array<unsigned, 2> dims) {
    const Indices &indices = stage.outputs[0].indices;
    return sizeOf(stage, axisBit(*asAxis(indices[dims[0]])) |
                             axisBit(*asAxis(indices[dims[1]])));
  };
  std::optional<std::array<unsigned, 2>> sides = findSides(stage);
  if (result &&
      (!sides || result->isCostly || areaOf(*sides) < areaOf(result->sides)))
    sides = result->sides;
  if (!sides)
    return std::nullopt;
  return Square{growth, *sides,
                stage.reduces() || (result && result->isCostly)};
}

std::optional<Square> Squares::classifyMap(const Stage &stage) {
  // A map that reads a square is one too, unless it also reads a tensor of the
  // same size that has to be stored anyway, such as a residual stream. A bias
  // that is an input does not count against it.
  std::optional<Square> best;
  bool hasBias = false;
  for (Expr read : readsOf(stage.values())) {
    if (read->axes != stage.allAxes())
      continue;
    std::optional<Square> square = inherit(stage, read);
    // Nor does a padded read of a few columns, such as attention sinks.
    if (!square && read->attribute &&
        Square::farGrowth * sizeOf(stage, read) <=
            sizeOf(stage, stage.allAxes()))
      continue;
    if (!square && !isGiven(read->source))
      return std::nullopt;
    hasBias |= !square;
    if (square && (!best || std::pair(square->isCostly, square->growth) >
                                std::pair(best->isCostly, best->growth)))
      best = square;
  }
  return best && (best->isCostly || !hasBias)
             ? best
             : measure(stage, Square::farGrowth);
}

std::optional<Square> Squares::classifyReduction(const Stage &stage) {
  std::optional<Square> square = measure(
      stage,
      sizeOf(stage, stage.reductionAxes()) <= fewTerms ? 1 : Square::farGrowth);
  auto extentOf = [&](unsigned side) {
    return stage.axes[*asAxis(stage.outputs[0].indices[square->sides[side]])]
        .extent;
  };
  if (!square || extentOf(0) == extentOf(1))
    return square;
  // A dynamic sum was taken to have few terms. That is wrong if it runs along
  // a side of another square, as in P V, whose result is no square.
  for (Expr read : readsOf(stage.terms()))
    for (auto [position, axis] : llvm::enumerate(stage.axes))
      if (axis.reduces && !boundOf(axis.extent) && read->uses(position) &&
          find(read->source) && !inherit(stage, read))
        return std::nullopt;
  return square;
}

std::optional<Square> Squares::find(Value value) {
  auto op = value.getDefiningOp<StageOp>();
  if (!op || op.getNumResults() != 1 || depth == maxDepth ||
      cast<ShapedType>(value.getType()).getRank() < 2)
    return std::nullopt;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  const Stage &stage = stageOf(op);
  std::optional<Square> square;
  if (!isInAlgorithm(op) && !stage.schedule &&
      llvm::none_of(accessesOf(stage.roots()), [](Expr access) {
        return isa<MemRefType>(access->source.getType());
      }))
    square = stage.reduces() ? classifyReduction(stage) : classifyMap(stage);
  return known[value] = square;
}

bool Squares::isLarger(Value value, double bytes) {
  if (!find(value))
    return false;
  const Stage &stage = stageOf(value.getDefiningOp<StageOp>());
  return sizeOf(stage, stage.parallelAxes()) *
             bytesOf(getElementTypeOrSelf(value)) >
         bytes;
}

bool Squares::isTransient(Value value) {
  llvm::SetVector<Value> found;
  found.insert(value);
  for (unsigned next = 0; next < found.size(); ++next)
    for (Operation *user : found[next].getUsers()) {
      auto op = dyn_cast<StageOp>(
          isa<tensor::ExtractOp>(user) ? user->getParentOp() : user);
      if (!op || op->getBlock() != value.getParentBlock() ||
          op.getNumResults() == 0)
        return false;
      // A product with a few of its columns may be a square of its own.
      const Stage &stage = stageOf(op);
      if (find(op.getResult(0)) &&
          (!stage.reduces() || anyPart(stage.roots(), [&](Expr part) {
            return part->source == found[next] && inherit(stage, part);
          }))) {
        found.insert(op.getResult(0));
        continue;
      }
      if (!stage.reduces() && anyPart(stage.roots(), [&](Expr part) {
            return part->source == found[next] && !isSparse(stage, part);
          }))
        return false;
    }
  return true;
}

bool Squares::isSparse(const Stage &reader, Expr access) {
  if (!access->source || access->attribute || !find(access->source))
    return false;
  const Stage &square = stageOf(access->source.getDefiningOp<StageOp>());
  return Square::farGrowth * volumeOf(reader, access->axes) <=
         volumeOf(square, square.parallelAxes());
}

Expr Squares::expand(Expr root) {
  return refold::expand(
      root, [&](Expr read) { return find(read->source).has_value(); });
}

bool refold::isWhole(const Stage &reader, Expr access) {
  if (!producerOf(access))
    return false;
  // A stage has explicit extents, so this creates nothing.
  OpBuilder unused(reader.pool->getContext());
  return llvm::all_of(
      llvm::zip(access->indices, extentsOf(unused, access->source)),
      [&](auto dim) {
        auto [index, extent] = dim;
        std::optional<unsigned> axis = asAxis(index);
        return axis ? reader.axes[*axis].extent == extent &&
                          llvm::count(access->indices, index) == 1
                    : isOneInteger(extent);
      });
}

AxisSet refold::axesAt(Expr access, unsigned dim) {
  return access->isRead() ? access->pool->index(access->indices[dim])->axes
                          : access->operands[dim]->axes;
}
