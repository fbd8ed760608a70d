//===- GroupRows.cpp - refold-group-rows ----------------------------------===//
//
// Sorts the rows of a product by their group, which RowGroups.h defines. A task
// then takes consecutive rows of one group, and a tile of the other axes.
//
// Say that six rows have the groups [2, 0, 2, 2, 0, 2]. They are copied in the
// order [1, 4, 0, 2, 3, 5]. With blocks of three rows, the tasks are the places
// 0 to 1 with the weights of group 0, and 2 to 4 and 5 with those of group 2.
// The weights of group 1 are never read.
//
//===----------------------------------------------------------------------===//

#include "CountingSort.h"
#include "Group.h"
#include "Loops.h"
#include "RowGroups.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Formula.h"
#include "refold/Dialect/Refold/Simplify.h"
#include "refold/Support/Remark.h"

#define GEN_PASS_DEF_GROUPROWSPASS
#include "refold/Schedule/Passes.h"

using namespace refold;
using State = ElementBuilder::State;

namespace {
/// Consecutive rows of one group, among the sorted rows.
struct Run {
  OpFoldResult group, first, count;
};

class Grouper {
public:
  Grouper(StageOp op, RowGroups groups)
      : groups(std::move(groups)), product(this->groups.product),
        pool(*product.pool), builder(op.getLoc(), op),
        machine(MachineModel::of(op)),
        rowAxis(llvm::countr_zero(this->groups.rowAxes)),
        groupCount(product.axes[this->groups.groupAxis].extent) {}

  /// Creates what takes the place of the op's result.
  Value create();

private:
  Expr numberRows() const;
  Exprs locateRow(Expr number) const;
  void sortRows();
  void moveOperands();
  Value sumEachGroup();
  Value multiplyEachBlock();
  SmallVector<int64_t> chooseBlockSizes() const;
  std::pair<Value, Value> listBlocks(int64_t size, int64_t fewest,
                                     int64_t most);

  Stage restrictTo(const Run &run, Indices &offsets) const;
  SmallVector<int64_t> chooseTile(int64_t usualRows, int64_t usualRuns);
  Value createTasks(OpFoldResult runs, ArrayRef<int64_t> tile, Value into,
                    function_ref<Run(Value)> runOf);
  Value createResult();

  RowGroups groups;
  Stage &product;
  ExprPool &pool;
  ElementBuilder builder;
  std::unique_ptr<MachineModel> machine;
  /// Once the rows are sorted, they all lie along this axis.
  unsigned rowAxis;
  OpFoldResult groupCount, rows;
  /// The row at each place, the place of each row, and each group's first.
  Value order, places, starts;
};
} // namespace

/// The number of the row at each point of the axes.
Expr Grouper::numberRows() const {
  Expr number = pool.index(getAffineConstantExpr(0, pool.getContext()));
  for (AffineExpr axis : product.indicesOf(groups.rowAxes)) {
    Expr extent = pool.index(pool.symbol(product.axes[*asAxis(axis)].extent));
    number = pool.apply<arith::AddIOp>(
        {pool.apply<arith::MulIOp>({number, extent}), pool.index(axis)});
  }
  return number;
}

/// The inverse: a position along each axis, for the row with that `number`.
Exprs Grouper::locateRow(Expr number) const {
  Exprs point = llvm::map_to_vector<2>(
      product.identity(), [&](AffineExpr axis) { return pool.index(axis); });
  for (unsigned axis = point.size() - 1; axis > rowAxis; --axis)
    if (groups.rowAxes & axisBit(axis)) {
      Expr extent = pool.index(pool.symbol(product.axes[axis].extent));
      point[axis] = pool.apply<arith::RemUIOp>({number, extent});
      number = pool.apply<arith::DivUIOp>({number, extent});
    }
  point[rowAxis] = number;
  return point;
}

/// The rows that are in no group go last.
void Grouper::sortRows() {
  Value count = builder.index(1);
  for (AffineExpr axis : product.indicesOf(groups.rowAxes))
    count = builder.createOrFold<arith::MulIOp>(
        count, builder.index(product.axes[*asAxis(axis)].extent));
  rows = getAsOpFoldResult(count);
  Expr bucket = select(groups.isMember, groups.group,
                       pool.index(pool.symbol(groupCount)));
  Stage table = product.over(groups.rowAxes, bucket);
  Value buckets = table.build(builder).getResult(0);
  if (table.axes.size() > 1)
    buckets = tensor::CollapseShapeOp::create(
        builder, buckets,
        ArrayRef<ReassociationIndices>(
            llvm::to_vector<2>(llvm::seq<int64_t>(table.axes.size()))));
  Type index = builder.getIndexType();
  State state{builder.empty(rows, index), builder.empty(rows, index)};
  starts = createCountingSort(
      builder, builder.index(rows),
      builder.plus(builder.index(groupCount), builder.index(1)), state,
      [&](Value row, ValueRange) { return builder.get(buckets, row); },
      [&](Value row, Value place, State &now) {
        now[0] = builder.set(now[0], place, row);
        now[1] = builder.set(now[1], row, place);
      });
  order = state[0];
  places = state[1];
}

/// x[r, k]  ->  t[r, k], where t[r, k] = x[order[r], k]
void Grouper::moveOperands() {
  Exprs point = locateRow(pool.read(order, pool.axis(rowAxis)));
  for (AffineExpr axis : product.indicesOf(groups.rowAxes))
    product.axes[*asAxis(axis)].extent = builder.getIndexAttr(1);
  product.axes[rowAxis].extent = rows;
  DenseMap<Expr, Expr> copies;
  auto move = [&](Expr part) -> Expr {
    if (!(part->axes & groups.rowAxes) || (!part->source && !part->isLeaf()))
      return nullptr;
    Expr &copy = copies[part];
    if (copy)
      return copy;
    // A gather that only this product reads is done once, in the new order.
    Expr source = part->isRead() ? lookThrough(part) : nullptr;
    if (!source || source->kind != ExprKind::Gather ||
        !part->source.hasOneUse() ||
        anyPart(source, [](Expr e) { return e->isRead() && e->attribute; }))
      source = part;
    return copy = product.materialize(builder, gatherAt(source, point));
  };
  Accumulator &sum = product.accumulators[0];
  sum.term = replace(sum.term, move);
  sum.init = replace(sum.init, move);
}

/// The product for `run` alone. `offsets` say where its axes start, and get
/// those of the rows and the group.
Stage Grouper::restrictTo(const Run &run, Indices &offsets) const {
  Stage part = product;
  part.axes[rowAxis].extent = run.count;
  part.axes[groups.groupAxis].extent =
      IntegerAttr::get(IndexType::get(pool.getContext()), 1);
  offsets[rowAxis] = pool.symbol(run.first);
  offsets[groups.groupAxis] = pool.symbol(run.group);
  Indices shifted = part.identity();
  for (auto [index, offset] : llvm::zip(shifted, offsets))
    index = index + offset;
  part.rewrite([&](Expr root) { return substitute(root, shifted); });
  return part;
}

/// A size for each axis, or 0 to leave it whole. The machine's model is asked
/// about one block of the terms of a usual run, which shares the cores with the
/// other runs.
SmallVector<int64_t> Grouper::chooseTile(int64_t usualRows, int64_t usualRuns) {
  OpFoldResult zero = builder.getIndexAttr(0);
  Indices offsets(product.axes.size(), pool.symbol(zero));
  Stage usual =
      restrictTo({zero, zero, builder.getIndexAttr(usualRows)}, offsets);
  SmallVector<int64_t> tile(usual.axes.size(), 0);
  StageOp op = usual.build(builder);
  StageCache cache(pool.getContext());
  Group group(op.getOperation(), cache, /*keepsAll=*/true);
  int64_t cores = llvm::divideCeil(
      machine->cores * int64_t(machine->rates.tasksPerCore), usualRuns);
  Tiling tiling =
      chooseTiling(group, *machine, std::min(cores, machine->cores));
  for (auto [index, cut] :
       llvm::zip(usual.outputs[0].indices, group.locals.at(op.getResult(0))))
    if (std::optional<unsigned> axis = asAxis(index);
        axis && cut != uncut && *axis != rowAxis && *axis != groups.groupAxis)
      tile[*axis] = tiling.sizes[cut];
  op.erase();

  // The model takes the weights to be in the cache, but each group's are new.
  // Where each column is a row of memory, a few dozen make a task that can use
  // a packed copy before it is evicted.
  constexpr int64_t fewestColumns = 64, mostColumns = 128;
  for (Expr read : readsOf(product.terms()))
    if (std::optional<unsigned> last = rowAxisOf(read);
        last && product.axes[*last].reduces && read->uses(groups.groupAxis))
      if (AxisSet columns =
              read->axes & product.parallelAxes() & ~axisBit(groups.groupAxis);
          llvm::has_single_bit(columns)) {
        int64_t &size = tile[llvm::countr_zero(columns)];
        size =
            std::clamp(size, fewestColumns, std::max(mostColumns, usualRows));
      }
  return tile;
}

/// Creates a task for each tile of each of the `runs`, which fills its part of
/// `into`.
Value Grouper::createTasks(OpFoldResult runs, ArrayRef<int64_t> tile,
                           Value into, function_ref<Run(Value)> runOf) {
  SmallVector<OpFoldResult> extents{runs};
  SmallVector<int64_t> steps{1};
  SmallVector<unsigned> cutAxes;
  for (auto [position, size, axis] : llvm::enumerate(tile, product.axes))
    if (size != 0 && size < boundOf(axis.extent).value_or(INT64_MAX)) {
      extents.push_back(axis.extent);
      steps.push_back(size);
      cutAxes.push_back(position);
    }
  auto tasks = LoopOp::create(builder, extents, steps, /*parallel=*/true, into);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(tasks.getBody());

  Indices offsets(tile.size(), builder.getAffineConstantExpr(0));
  for (auto [dim, axis] : llvm::enumerate(cutAxes))
    offsets[axis] = pool.symbol(tasks.getOffset(dim + 1));
  Stage part = restrictTo(runOf(tasks.getOffset(0)), offsets);
  for (auto [dim, axis] : llvm::enumerate(cutAxes))
    part.axes[axis].extent = tasks.getSize(dim + 1);
  auto corner = llvm::map_to_vector(
      part.outputs[0].indices, [&](AffineExpr index) -> OpFoldResult {
        return getAsOpFoldResult(createIndex(builder, part.loc, pool,
                                             index.replaceDims(offsets), {}));
      });
  StageOp op = part.build(builder);
  auto write = AccumulateOp::create(builder, op.getResult(0),
                                    tasks.getCarried()[0], corner);
  YieldOp::create(builder, write.getResult());

  // The pass that blocks reductions leaves those in loops alone.
  if (!op.getWide()) {
    IRRewriter rewriter(op);
    blockReduction(rewriter, op, *machine);
  }
  return tasks.getResult(0);
}

Value Grouper::createResult() {
  const Output &output = product.outputs[0];
  auto shape = llvm::map_to_vector(
      output.indices, [&](AffineExpr index) -> OpFoldResult {
        return asAxis(index) ? product.axes[*asAxis(index)].extent
                             : builder.getIndexAttr(1);
      });
  return builder.empty(shape, output.value->type);
}

Value Grouper::sumEachGroup() {
  constexpr int64_t fewestRows = 8, mostRows = 512;
  int64_t usualRows =
      std::clamp(estimate(rows) / estimate(groupCount), fewestRows, mostRows);
  return createTasks(groupCount, chooseTile(usualRows, estimate(groupCount)),
                     createResult(), [&](Value group) {
                       Value first = builder.get(starts, group);
                       Value end = builder.get(
                           starts, builder.plus(group, builder.index(1)));
                       return Run{group, first, builder.minus(end, first)};
                     });
}

/// A group is cut into blocks of the last size. A block runs in the code for
/// the first size that it fits, since few rows want other tiles than many.
SmallVector<int64_t> Grouper::chooseBlockSizes() const {
  constexpr int64_t mostSkew = 16;
  std::optional<int64_t> bound = boundOf(rows);
  SmallVector<int64_t> sizes;
  for (int64_t size : {16, 64, 256}) {
    sizes.push_back(bound ? std::clamp<int64_t>(*bound, 1, size) : size);
    // Hardly any group has many times its share of the rows.
    if (bound &&
        (size >= *bound || size * estimate(groupCount) >= mostSkew * *bound))
      break;
  }
  return sizes;
}

/// Cuts each group into blocks of `size` rows, and lists those with `fewest` to
/// `most` rows. Returns a tensor with the `Run` of each, and their number.
std::pair<Value, Value> Grouper::listBlocks(int64_t size, int64_t fewest,
                                            int64_t most) {
  Value one = builder.index(1);
  // A block that is not wanted is written too, but not counted.
  State list{
      builder.empty({getAsOpFoldResult(builder.plus(builder.index(rows), one)),
                     builder.getIndexAttr(3)},
                    builder.getIndexType()),
      builder.index(0)};
  auto listGroup = [&](Value group, const State &before) {
    Value end = builder.get(starts, builder.plus(group, one));
    auto listBlock = [&](Value first, State now) {
      Value count = arith::MinSIOp::create(builder, builder.minus(end, first),
                                           builder.index(size));
      for (auto [column, entry] : llvm::enumerate(State{group, first, count}))
        now[0] = builder.set(now[0], {now[1], builder.index(column)}, entry);
      Value isWanted =
          arith::CmpIOp::create(builder, arith::CmpIPredicate::ule,
                                builder.minus(count, builder.index(fewest)),
                                builder.index(most - fewest));
      now[1] = arith::SelectOp::create(builder, isWanted,
                                       builder.plus(now[1], one), now[1]);
      return now;
    };
    return builder.repeat(builder.get(starts, group), end, size, before,
                          listBlock);
  };
  list = builder.repeat(builder.index(groupCount), list, listGroup);
  return {list[0], list[1]};
}

Value Grouper::multiplyEachBlock() {
  SmallVector<int64_t> sizes = chooseBlockSizes();
  Value sums = createResult();
  int64_t fewest = 1;
  for (int64_t most : sizes) {
    auto [blocks, count] = listBlocks(sizes.back(), fewest, most);
    int64_t usualRuns =
        std::clamp<int64_t>(estimate(rows) / most, 1, estimate(groupCount));
    sums =
        createTasks(count, chooseTile(most, usualRuns), sums, [&](Value block) {
          auto entry = [&](int64_t column) {
            return builder.get(blocks, {block, builder.index(column)});
          };
          // The minimum tells the back end how large a block can be.
          OpFoldResult size = builder.getIndexAttr(most);
          if (fewest < most)
            size =
                arith::MinSIOp::create(builder, entry(2), builder.index(most))
                    .getResult();
          return Run{entry(0), entry(1), size};
        });
    fewest = most + 1;
  }
  return sums;
}

Value Grouper::create() {
  Stage result = product;
  Expr init = product.inits()[0], row = numberRows();
  sortRows();
  moveOperands();
  if (groups.sumsRows())
    return sumEachGroup();

  // The epilogue waits until each row is back in its place.
  Output output = product.outputs[0];
  product.outputs[0].value = pool.argument(0, init->type);
  auto point = llvm::map_to_vector(output.indices, [&](AffineExpr index) {
    if (asAxis(index) == rowAxis)
      return pool.gather(places, row);
    return pool.index(pool.index(index)->axes & groups.rowAxes ? index * 0
                                                               : index);
  });
  Expr total =
      select(groups.isMember, pool.gather(multiplyEachBlock(), point), init);
  result.accumulators.clear();
  for (auto [position, axis] : llvm::enumerate(result.axes))
    if (axis.reduces || position == groups.groupAxis)
      axis = {builder.getIndexAttr(1)};
  result.outputs = {{bind(output.value, total), output.indices}};
  return result.build(builder).getResult(0);
}

namespace {
struct GroupRows : refold::impl::GroupRowsPassBase<GroupRows> {
  using Base::Base;

  void runOnOperation() override {
    if (!MachineModel::of(getOperation())->traits.callerRunsTiles)
      return;
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](ScatterOp op) {
      if (mayBecomeTasks(op))
        spellOutGroupSums(rewriter, op);
    });
    getOperation().walk([&](StageOp op) {
      if (op.getOutputs().empty() && !op->getParentOfType<LoopOp>() &&
          mayBecomeTasks(op))
        separateChoices(rewriter, op);
    });
    bool hasFired = false;
    getOperation().walk([&](StageOp op) {
      if (op.getInits().empty() || !op.getOutputs().empty() ||
          !mayBecomeTasks(op))
        return;
      ExprPool pool(&getContext());
      rewriter.setInsertionPoint(op);
      std::optional<RowGroups> groups =
          matchRowGroups(rewriter, Stage(pool, op));
      // Picking weights wastes no arithmetic, and is not worth opening a loop.
      if (!groups || (!groups->sumsRows() && op->getParentOfType<LoopOp>()))
        return;
      (Remark::applied("group-rows")
       << (groups->sumsRows() ? "each group sums only its own rows"
                              : "the rows of a group share its weights"))
          .emit(op.getLoc(), explain);
      replaceWithCasts(rewriter, op, Grouper(op, *groups).create());
      hasFired = true;
    });
    // Products with the same groups share their sort.
    if (hasFired &&
        failed(simplify(getOperation(), RewritePatternSet(&getContext()))))
      signalPassFailure();
  }
};
} // namespace
