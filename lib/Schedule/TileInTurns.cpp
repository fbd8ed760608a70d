//===- TileInTurns.cpp - Tiles that meet in an output ---------------------===//
//
// In the gradient of attention, each tile of the keys adds to all of dQ. So the
// tiles of one head take turns, in a sequential loop inside that head's task.
//
// If there are too few heads for the cores, a head's tiles are dealt out to
// several parts like cards, so that a mask leaves each part the same work. Each
// part adds to a copy of its own, and the copies are then added in order. The
// number of parts depends on the shapes and on the target, and not on the
// threads.
//
//===----------------------------------------------------------------------===//

#include "Loops.h"
#include "Tiler.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

namespace {
/// Arithmetic on extents, which folds where they are static.
class Counter {
public:
  Counter(OpBuilder &builder, Location loc)
      : builder(builder), loc(loc), pool(builder.getContext()) {}

  Expr operator()(OpFoldResult value) { return pool.index(pool.symbol(value)); }
  Expr operator()(int64_t value) {
    return (*this)(builder.getIndexAttr(value));
  }

  template <typename OpT>
  Expr apply(Expr left, Expr right) {
    return pool.apply<OpT>({left, right});
  }

  Expr countTiles(OpFoldResult extent, int64_t size) {
    return apply<arith::CeilDivSIOp>((*this)(extent), (*this)(size));
  }

  OpFoldResult create(Expr value) {
    return getAsOpFoldResult(createScalar(builder, loc, value));
  }

private:
  OpBuilder &builder;
  Location loc;
  ExprPool pool;
};
} // namespace

/// The fewest parts that give all cores equally many tasks, or else enough.
static Expr countParts(Counter &count, Expr tasks, Expr turns,
                       const MachineModel &machine) {
  auto divides = [&](Expr factor, Expr whole) {
    return compare(arith::CmpIPredicate::eq,
                   count.apply<arith::RemSIOp>(whole, factor), count(0));
  };
  tasks = count.apply<arith::MaxSIOp>(tasks, count(1));
  Expr cores = count(machine.cores);
  Expr wanted =
      select(either(divides(tasks, cores), divides(cores, tasks)), cores,
             count(int64_t(machine.rates.tasksPerCore * machine.cores)));
  Expr parts = count.apply<arith::MinSIOp>(
      count.apply<arith::CeilDivSIOp>(wanted, tasks),
      count.apply<arith::MaxSIOp>(turns, count(1)));
  return count.apply<arith::MinSIOp>(parts,
                                     count(machine.traits.mostPrivateCopies));
}

/// Creates `parts` copies of the identity of `write`, each like its output.
static Value createCopies(OpBuilder &builder, const Stage &summed,
                          AccumulateOp write, OpFoldResult parts) {
  SmallVector<OpFoldResult> extents = extentsOf(builder, write.getDest());
  extents.insert(extents.begin(), parts);
  return createFill(
      builder, write.getLoc(), extents,
      convert(summed.inits()[0], write.getType().getElementType()));
}

/// Creates `init`, with each of `copies` combined into it in order.
static Value createTotal(OpBuilder &builder, AccumulateOp write, Value init,
                         Value copies) {
  ExprPool pool(builder.getContext());
  Stage total = stageLike(builder, pool, write.getLoc(), copies);
  Type type = write.getType().getElementType();
  Indices all = total.identity(), kept(ArrayRef(all).drop_front());
  Expr start = pool.read(init, kept);
  if (StageOp fill = producerOf(start);
      fill && fill.getInputs().empty() && fill.getInits().empty())
    start = inlineRead(start);
  total.axes[0].reduces = true;
  total.accumulators = {
      {start, pool.read(copies, all),
       liftBody(pool, write.getCombine().front(),
                {pool.argument(0, type), pool.argument(1, type)})[0]}};
  total.outputs = {{pool.argument(0, type), kept}};
  return total.build(builder).getResult(0);
}

/// Creates a sequential loop that ends the body of `outer`, and carries the
/// same tensors. Moves `builder` into it.
static LoopOp createInner(OpBuilder &builder, LoopOp outer, OpFoldResult extent,
                          int64_t step) {
  auto inner = LoopOp::create(builder, outer.getLoc(), extent, step,
                              /*parallel=*/false, outer.getCarried());
  YieldOp::create(builder, outer.getLoc(), inner.getResults());
  builder.setInsertionPointToEnd(inner.getBody());
  return inner;
}

bool refold::tileInTurns(RewriterBase &rewriter, LoopOp loop,
                         const MachineModel &machine) {
  if (machine.traits.mostPrivateCopies == 0 || !GroupOp::admits(loop))
    return false;
  StageCache cache(loop.getContext());
  Group group(loop.getOperation(), cache);
  size_t independent = group.extents.size();
  group.addMeetingExtents();
  if (group.extents.size() == independent)
    return false;
  // With parts to feed the cores, tiles can be what suits a single one.
  SmallVector<int64_t> sizes = chooseTiling(group, machine, /*cores=*/1).sizes;
  int dealt = std::ranges::max_element(group.extents.begin() + independent,
                                       group.extents.end(), {}, estimate) -
              group.extents.begin();

  Location loc = loop.getLoc();
  rewriter.setInsertionPointAfter(loop);
  Counter count(rewriter, loc);
  Expr tasks = count(1),
       turns = count.countTiles(group.extents[dealt], sizes[dealt]);
  for (size_t cut : llvm::seq(independent))
    tasks = count.apply<arith::MulIOp>(
        tasks, count.countTiles(group.extents[cut], sizes[cut]));
  OpFoldResult parts = count.create(countParts(count, tasks, turns, machine));

  auto writeOf = [&](Value result) {
    return writerOf(loop, cast<OpResult>(result).getResultNumber());
  };
  auto isCopied = [&](Value result) {
    return !isOneInteger(parts) &&
           !llvm::is_contained(group.locals.at(result), dealt);
  };
  auto inits = llvm::map_to_vector(group.results, [&](Value result) -> Value {
    if (isCopied(result))
      return createCopies(
          rewriter, cache[writeOf(result).getValue().getDefiningOp<StageOp>()],
          writeOf(result), parts);
    if (Value destination = findDestination(group, result))
      return destination;
    return tensor::EmptyOp::create(rewriter, loc, extentsOf(rewriter, result),
                                   getElementTypeOrSelf(result));
  });
  SmallVector<OpFoldResult> extents(
      ArrayRef(group.extents).take_front(independent));
  SmallVector<int64_t> steps(ArrayRef(sizes).take_front(independent));
  extents.push_back(parts);
  steps.push_back(1);
  auto tiles =
      LoopOp::create(rewriter, loc, extents, steps, /*parallel=*/true, inits);
  for (auto [result, whole] : llvm::zip(group.results, tiles.getResults()))
    rewriter.replaceAllUsesWith(
        result, castTo(rewriter,
                       isCopied(result)
                           ? createTotal(rewriter, writeOf(result),
                                         findDestination(group, result), whole)
                           : whole,
                       result.getType()));

  Tiler tiler(rewriter, group);
  tiler.part = tiles.getOffset(independent);
  LoopOp inner = tiles;
  rewriter.setInsertionPointToEnd(tiles.getBody());
  for (auto [cut, extent, size] : llvm::enumerate(group.extents, sizes)) {
    if (int(cut) != dealt || isOneInteger(parts)) {
      if (cut >= independent)
        inner = createInner(rewriter, inner, extent, size);
      unsigned dim = cut < independent ? cut : 0;
      tiler.offsets.push_back(inner.getOffset(dim));
      tiler.sizes.push_back(inner.getSize(dim));
      continue;
    }
    Expr own = count.apply<arith::SubIOp>(turns, count(tiler.part));
    inner = createInner(
        rewriter, inner,
        count.create(count.apply<arith::CeilDivSIOp>(own, count(parts))), 1);
    Expr first =
        count.apply<arith::MulIOp>(count(inner.getOffset(0)), count(parts));
    OpFoldResult offset = count.create(count.apply<arith::MulIOp>(
        count.apply<arith::AddIOp>(first, count(tiler.part)), count(size)));
    tiler.offsets.push_back(offset);
    tiler.sizes.push_back(
        getConstantIntValue(extent).value_or(-1) % size == 0
            ? rewriter.getIndexAttr(size)
            : count.create(count.apply<arith::MinSIOp>(
                  count.apply<arith::SubIOp>(count(extent), count(offset)),
                  count(size))));
  }
  tiler.fill(inner);
  return true;
}
