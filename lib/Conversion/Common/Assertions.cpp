//===- Assertions.cpp - Run-time checks of extents and indices ------------===//
//
// linalg leaves a mismatch of dynamic extents, and a read out of bounds,
// undefined. Import makes each a failed assertion.
//
//===----------------------------------------------------------------------===//

#include "refold/Conversion/Assertions.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Dialect/Refold/StepLoop.h"
#include "llvm/Support/FormatVariadic.h"

using namespace refold;
using arith::CmpIPredicate;

void refold::assertThat(OpBuilder &builder, Location loc, Expr condition,
                        const Twine &otherwise) {
  if (condition->isBool(true))
    return;
  std::string message;
  if (auto place = loc->findInstanceOf<FileLineColLoc>())
    llvm::raw_string_ostream(message)
        << place.getFilename().getValue() << ':' << place.getLine() << ':'
        << place.getColumn() << ": ";
  cf::AssertOp::create(builder, loc, createScalar(builder, loc, condition),
                       (message + otherwise).str());
}

static bool isInput(BlockArgument argument) {
  auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
  return function && function.isPublic();
}

static std::string describe(OpFoldResult extent) {
  if (std::optional<int64_t> constant = getConstantIntValue(extent))
    return "the extent " + std::to_string(*constant);
  if (auto dim = cast<Value>(extent).getDefiningOp<tensor::DimOp>())
    if (auto input = dyn_cast<BlockArgument>(dim.getSource());
        input && dim.getConstantIndex() && isInput(input))
      return llvm::formatv("the extent of dimension {0} of input {1}",
                           *dim.getConstantIndex(), input.getArgNumber());
  return "a computed extent";
}

void refold::assertEqual(OpBuilder &builder, Location loc, OpFoldResult left,
                         OpFoldResult right) {
  ExprPool pool(builder.getContext());
  assertThat(builder, loc,
             compare(CmpIPredicate::eq, pool.index(pool.symbol(left)),
                     pool.index(pool.symbol(right))),
             describe(left) + " must equal " + describe(right));
}

void refold::assertNarrowExtents(OpBuilder &builder, const Stage &stage,
                                 AxisSet bounded) {
  ExprPool &pool = *stage.pool;
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (bounded & axisBit(position))
      assertThat(builder, stage.loc,
                 nonNegative(pool, maxNarrowExtent - pool.symbol(axis.extent)),
                 describe(axis.extent) + " is too long for narrow indices");
}

Expr refold::inBounds(OpBuilder &builder, ExprPool &pool, Value array,
                      ArrayRef<AffineExpr> indices) {
  Expr inside = pool.boolean(true);
  for (auto [index, extent] : llvm::zip(indices, extentsOf(builder, array)))
    inside =
        both(inside, both(nonNegative(pool, index),
                          nonNegative(pool, pool.symbol(extent) - index - 1)));
  return inside;
}

/// Whether `read` is in bounds at both far corners of the domain.
static Expr staysInBounds(OpBuilder &builder, const Stage &stage, Expr read) {
  ExprPool &pool = *stage.pool;
  Expr inside = pool.boolean(true);
  for (auto [index, extent] :
       llvm::zip(read->indices, extentsOf(builder, read->source))) {
    // Such an axis has been checked against the extent already.
    if (asAxis(index) && stage.axes[*asAxis(index)].extent == extent)
      continue;
    auto [least, greatest] = extremesOf(index, stage);
    inside = both(inside,
                  both(nonNegative(pool, least),
                       nonNegative(pool, pool.symbol(extent) - greatest - 1)));
  }
  return inside;
}

/// Whether `index` never falls as any axis rises.
static bool rises(Expr index, const Stage &stage) {
  ExprPool &pool = *stage.pool;
  auto isCount = [&](Expr factor) {
    return factor->kind == ExprKind::Index && !factor->axes &&
           (nonNegative(pool, factor->indices[0])->isBool(true) ||
            llvm::any_of(stage.axes, [&](const Axis &axis) {
              return pool.symbol(axis.extent) == factor->indices[0];
            }));
  };
  auto isPlain = [&](Expr part) {
    if (part->kind == ExprKind::Index)
      return llvm::all_of(llvm::seq(maxAxes), [&](unsigned axis) {
        return coefficientOf(part->indices[0], axis) >= 0;
      });
    return !part->axes || part->is<arith::SelectOp, arith::AddIOp>() ||
           (part->is<arith::MulIOp>() &&
            llvm::any_of(part->operands, isCount)) ||
           (part->is<arith::FloorDivSIOp>() && isCount(part->operands[1]));
  };
  return readsOf(index).empty() && !anyPart(index, std::not_fn(isPlain));
}

static Expr isEmpty(const Stage &stage, AxisSet along = ~AxisSet(0)) {
  ExprPool &pool = *stage.pool;
  Expr empty = pool.boolean(false);
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (along & axisBit(position))
      empty = either(empty, nonNegative(pool, -pool.symbol(axis.extent)));
  return empty;
}

/// Whether `condition` fails all along its axes, as a scalar.
static Expr holdsNowhere(OpBuilder &builder, const Stage &stage,
                         Expr condition) {
  Value any =
      anyOver(stage, 0, condition->axes, condition).build(builder).getResult(0);
  return negate(stage.pool->outside(
      tensor::ExtractOp::create(builder, stage.loc, any, {})));
}

/// Whether an index that is not linear stays below `extent`, as a scalar.
static Expr staysBelow(OpBuilder &builder, const Stage &stage, Expr index,
                       OpFoldResult extent) {
  ExprPool &pool = *stage.pool;
  Expr outside =
      compare(CmpIPredicate::uge, index, pool.index(pool.symbol(extent)));
  if (rises(index, stage) &&
      !anyPart(index, [](Expr e) { return e->kind == ExprKind::Gather; })) {
    Indices first, last;
    for (AffineExpr axis : stage.identity()) {
      first.push_back(extremesOf(axis, stage).first);
      last.push_back(extremesOf(axis, stage).second);
    }
    return negate(
        either(substitute(outside, first), substitute(outside, last)));
  }
  return holdsNowhere(builder, stage, outside);
}

void refold::assertInBounds(OpBuilder &builder, const Stage &stage) {
  Expr empty = isEmpty(stage);
  walk(stage.roots(), [&](Expr part) {
    if (part->isRead() && !part->attribute)
      assertThat(builder, stage.loc,
                 either(empty, staysInBounds(builder, stage, part)),
                 "an input is too small for this op");
    if (part->kind == ExprKind::Gather)
      for (auto [index, extent] :
           llvm::zip(part->operands, extentsOf(builder, part->source))) {
        // An index that is data may be used before the stage's other loops, to
        // pack or to sort. So it is checked even if those are empty.
        Expr unused =
            readsOf(index).empty() ? empty : isEmpty(stage, index->axes);
        assertThat(builder, stage.loc,
                   either(unused, staysBelow(builder, stage, index, extent)),
                   "an index is out of bounds");
      }
  });
}

void refold::assertEverywhere(OpBuilder &builder, const Stage &domain,
                              Expr condition, StringRef otherwise) {
  assertInBounds(builder, domain.over(domain.allAxes(), condition));
  assertThat(
      builder, domain.loc,
      either(isEmpty(domain), holdsNowhere(builder, domain, negate(condition))),
      otherwise);
}

void refold::assertInBounds(OpBuilder &builder, tensor::InsertSliceOp op) {
  ExprPool pool(op.getContext());
  Stage slice = stageOver(pool, op.getLoc(), op.getMixedSizes());
  Exprs indices;
  for (auto [axis, offset, stride] :
       llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides()))
    indices.push_back(pool.apply<arith::AddIOp>(
        {pool.index(pool.symbol(offset)),
         pool.apply<arith::MulIOp>(
             {pool.index(pool.axis(axis)), pool.index(pool.symbol(stride))})}));
  slice.outputs[0].value = pool.gather(op.getDest(), indices);
  assertInBounds(builder, slice);
}

static void assertCast(tensor::CastOp op) {
  TensorType from = op.getSource().getType(), to = op.getType();
  if (!from.hasRank() || !to.hasRank())
    return;
  OpBuilder builder(op);
  for (auto [dim, extent] : llvm::enumerate(to.getShape()))
    if (from.isDynamicDim(dim) && ShapedType::isStatic(extent))
      assertEqual(builder, op.getLoc(), extentOf(builder, op.getSource(), dim),
                  builder.getIndexAttr(extent));
}

static void assertScatter(ScatterOp op) {
  OpBuilder builder(op);
  SmallVector<OpFoldResult> values = extentsOf(builder, op.getValues()),
                            dest = extentsOf(builder, op.getDest());
  OpFoldResult rows = std::exchange(dest[op.getAxis()], values[op.getAxis()]);
  for (ArrayRef<OpFoldResult> shape :
       {extentsOf(builder, op.getIndices()), dest})
    for (auto [own, other] : llvm::zip(values, shape))
      assertEqual(builder, op.getLoc(), own, other);

  ExprPool pool(op.getContext());
  Stage domain = stageLike(builder, pool, op.getLoc(), op.getIndices());
  Expr index = pool.read(op.getIndices(), domain.identity());
  if (!index->type.isIndex())
    index = pool.apply<arith::IndexCastOp>(builder.getIndexType(), {index});
  assertThat(builder, op.getLoc(),
             either(isEmpty(domain), staysBelow(builder, domain, index, rows)),
             "an index is out of bounds");
}

/// A group holds no assertion, so each goes before it, with all that it needs.
static void hoistChecks(GroupOp group) {
  BackwardSliceOptions inGroup(
      [&](Operation *op) { return op->getParentOp() == group; });
  inGroup.inclusive = true;
  inGroup.omitUsesFromAbove = false;
  inGroup.omitBlockArguments = true;
  SetVector<Operation *> checks;
  for (cf::AssertOp check : group.getOps<cf::AssertOp>())
    std::ignore = getBackwardSlice(check, &checks, inGroup);
  for (Operation *op : checks)
    op->moveBefore(group);
}

void refold::assertCastsAndStages(Operation *root) {
  root->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (auto cast = dyn_cast<tensor::CastOp>(op))
      assertCast(cast);
    if (auto scatter = dyn_cast<ScatterOp>(op))
      assertScatter(scatter);
    if (auto stage = dyn_cast<StageOp>(op);
        stage && stage.getOutputs().empty()) {
      OpBuilder builder(op);
      ExprPool pool(op->getContext());
      assertInBounds(builder, Stage(pool, stage));
    }
    return isa<LoopOp>(op) && !StepLoop::match(op) ? WalkResult::skip()
                                                   : WalkResult::advance();
  });
  root->walk(hoistChecks);
}

static void assertElement(Operation *op, Value array, ValueRange position) {
  OpBuilder builder(op);
  ExprPool pool(op->getContext());
  Indices indices;
  for (Value index : position)
    indices.push_back(pool.symbol(index));
  assertThat(builder, op->getLoc(), inBounds(builder, pool, array, indices),
             "an index is out of bounds");
}

static void assertSameSize(tensor::ReshapeOp op) {
  if (!op.getSource().getType().hasRank() || !op.getType().hasRank())
    return;
  OpBuilder builder(op->getBlock(), std::next(op->getIterator()));
  ExprPool pool(op.getContext());
  auto sizeOf = [&](Value array) {
    Expr size = pool.index(builder.getAffineConstantExpr(1));
    for (OpFoldResult extent : extentsOf(builder, array))
      size = pool.apply<arith::MulIOp>({size, pool.index(pool.symbol(extent))});
    return size;
  };
  Expr before = sizeOf(op.getSource()), after = sizeOf(op);
  assertThat(builder, op.getLoc(), compare(CmpIPredicate::eq, before, after),
             "a reshape must keep the number of elements");
}

void refold::assertRemainingAccesses(Operation *root) {
  root->walk<WalkOrder::PreOrder>([](Operation *op) {
    OpBuilder builder(op);
    if (auto extract = dyn_cast<tensor::ExtractOp>(op))
      assertElement(op, extract.getTensor(), extract.getIndices());
    if (auto insert = dyn_cast<tensor::InsertOp>(op))
      assertElement(op, insert.getDest(), insert.getIndices());
    if (auto insert = dyn_cast<tensor::InsertSliceOp>(op))
      assertInBounds(builder, insert);
    if (auto reshape = dyn_cast<tensor::ReshapeOp>(op))
      assertSameSize(reshape);
    return isa_and_nonnull<RefoldDialect>(op->getDialect()) &&
                   !StepLoop::match(op)
               ? WalkResult::skip()
               : WalkResult::advance();
  });
}

LogicalResult refold::checkStaticBounds(Operation *root) {
  WalkResult walk = root->walk([](StageOp op) -> WalkResult {
    ExprPool pool(op.getContext());
    Stage stage(pool, op);
    SmallVector<int64_t> extents = stage.staticExtents();
    if (llvm::any_of(extents, [](int64_t extent) { return extent <= 0; }))
      return success();
    for (Expr read : readsOf(stage.roots())) {
      auto type = cast<ShapedType>(read->source.getType());
      for (auto [dim, index] : llvm::enumerate(read->indices))
        if (auto range = rangeOf(index, extents);
            range && !read->attribute && !type.isDynamicDim(dim) &&
            (range->first < 0 || range->second >= type.getDimSize(dim)))
          return emitError(op.getLoc())
                 << "this reads dimension " << dim << " of " << type
                 << " out of bounds, at indices from " << range->first << " to "
                 << range->second;
    }
    return success();
  });
  return failure(walk.wasInterrupted());
}
