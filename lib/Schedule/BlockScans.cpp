//===- BlockScans.cpp - A scan as a loop over blocks ----------------------===//
//
// The loop carries the total so far, and each trip scans one block of steps.
// With blocks of 4, the sums of [1, 2, 3, 4, 5, 6] take two trips. The first
// writes [1, 3, 6, 10] and carries 10, and the second adds that to [5, 11].
//
// The machine chooses how a block is scanned. Either each lane reduces the
// terms up to its own, which a back end does with a few shuffles. Or the block
// takes a few rounds, in each of which a partial result covers four times as
// many terms.
//
// A product has to keep its order. Each lane then starts from the total so far,
// and takes the block's terms in turn, up to its own.
//
//===----------------------------------------------------------------------===//

#include "Loops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Combiners.h"
#include "refold/Analysis/Cost.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

namespace {
/// The domain is that of the result, and then an axis k for a block's terms.
class BlockedScan {
public:
  BlockedScan(RewriterBase &rewriter, ScanOp op, const Combiner &combiner)
      : rewriter(rewriter), op(op), identity(combiner.identity()),
        combiner(op.getWide() ? widened(combiner) : combiner),
        pool(*combiner.op->pool),
        domain(stageLike(rewriter, pool, op.getLoc(), op.getInputs()[0])),
        axis(op.getAxis()), k(domain.axes.size()),
        rows(domain.allAxes() & ~axisBit(axis)),
        length(domain.axes[axis].extent) {
    // A map that only the scan reads is computed in the block.
    input = pool.read(op.getInputs()[0], domain.identity());
    input = expand(input, [](Expr read) {
      StageOp producer = producerOf(read);
      return producer->hasOneUse() && countOps(inlineRead(read)) <= 2;
    });
    domain.axes.push_back({length});
    domain.licence = Licence::Reorder;
  }

  ScanBlocks chooseBlocks(const MachineModel &machine, bool inOrder) const {
    Type type = inOrder ? combiner.op->type : input->type;
    int64_t lanes = std::max<int64_t>(
        2, machine.vectorBits / std::max(32U, type.getIntOrFloatBitWidth()));
    bool sideBySide =
        2 * volumeOf(domain, rows & ~(axisBit(axis) - 1)) >= lanes;
    ScanBlocks blocks = machine.chooseScanBlocks(lanes, sideBySide);
    if (inOrder && blocks.inRounds)
      blocks.steps = 1;
    return blocks;
  }

  /// The loop that carries the total so far, and writes the result.
  LoopOp createScan(const ScanBlocks &blocks, bool inOrder) {
    Value output = tensor::EmptyOp::create(
        rewriter, op.getLoc(), extentsOf(rewriter, op.getInputs()[0]),
        input->type);
    LoopOp loop = enter(
        blocks.steps, {store(asTotal(pool.outside(op.getInits()[0]))), output});
    Expr before = stateOf(loop.getCarried()[0]);
    SmallVector<OpFoldResult> offsets(k, rewriter.getIndexAttr(0));
    offsets[axis] = createIndex(rewriter, op.getLoc(), pool, first, {});

    auto [block, total] = blocks.steps == 1 ? scanOneStep(before)
                          : inOrder         ? scanInOrder(before)
                          : blocks.inRounds ? scanInRounds(before)
                                            : scanAtOnce(before);
    Value written = AccumulateOp::create(rewriter, op.getLoc(), block,
                                         loop.getCarried()[1], offsets);
    YieldOp::create(rewriter, op.getLoc(), ValueRange{store(total), written});
    return loop;
  }

  /// The loop that only reduces, which it does in larger blocks.
  LoopOp createSummary(int64_t step) {
    LoopOp loop = enter(step, store(combiner.identity()));
    Stage block = reduce(rows, termAt(pool.axis(k)));
    block.outputs[0].value =
        combiner(stateOf(loop.getCarried()[0]), block.outputs[0].value);
    YieldOp::create(rewriter, op.getLoc(), block.build(rewriter).getResults());
    auto [earlier, later] = loop.createMerge(rewriter);
    YieldOp::create(rewriter, op.getLoc(),
                    store(combiner(stateOf(earlier[0]), stateOf(later[0]))));
    return loop;
  }

private:
  /// The results of a block, and the total after it.
  using Block = std::pair<Value, Expr>;

  Indices lastOfBlock() {
    Indices last = domain.indicesOf(rows | axisBit(axis));
    last[axis] = op.getReverse() ? last[axis] * 0
                                 : pool.symbol(domain.axes[axis].extent) - 1;
    return last;
  }

  Block scanOneStep(Expr before) {
    Expr term = asTotal(termAt(pool.axis(axis) * 0));
    return {storeBlock(
                asResult(op.getExclusive() ? before : combiner(before, term))),
            combiner(before, term)};
  }

  Block scanAtOnce(Expr before) {
    AffineExpr distance = pool.axis(axis) - pool.axis(k);
    Expr counts = nonNegative(pool, (op.getReverse() ? -distance : distance) -
                                        op.getExclusive());
    Stage block = reduce(rows | axisBit(axis),
                         select(counts, termAt(pool.axis(k)), identity));
    block.outputs.push_back(block.outputs[0]);
    block.outputs[1].value = asResult(combiner(before, block.outputs[0].value));
    ValueRange results = block.build(rewriter).getResults();
    Indices last = lastOfBlock();
    Expr total = pool.read(results[0], last);
    if (op.getExclusive())
      total = combiner(total, asTotal(termAt(last[axis])));
    return {results[1], combiner(before, total)};
  }

  Block scanInOrder(Expr before) {
    AffineExpr step = pool.axis(k);
    if (op.getReverse())
      step = pool.symbol(domain.axes[k].extent) - 1 - step;
    AffineExpr distance = pool.axis(axis) - step;
    Expr counts = nonNegative(pool, (op.getReverse() ? -distance : distance) -
                                        op.getExclusive());
    Value terms = storeBlock(asTotal(termAt(pool.axis(axis))));
    Indices place = domain.indicesOf(rows | axisBit(axis));
    place[axis] = step;
    Stage block = reductionOver(
        domain, rows | axisBit(axis), axisBit(k),
        combiner.accumulate(before, select(counts, pool.read(terms, place),
                                           combiner.identity())));
    block.licence = Licence::None;
    block.outputs.push_back(block.outputs[0]);
    block.outputs[1].value = asResult(block.outputs[0].value);
    ValueRange results = block.build(rewriter).getResults();
    Expr total = pool.read(results[0], lastOfBlock());
    return {results[1], op.getExclusive()
                            ? combiner(total, pool.read(terms, lastOfBlock()))
                            : total};
  }

  Block scanInRounds(Expr before) {
    constexpr int64_t radix = 4;
    Value partial = storeBlock(asTotal(termAt(pool.axis(axis))));
    auto earlier = [&](int64_t distance) {
      Indices indices = domain.indicesOf(rows | axisBit(axis));
      indices[axis] = indices[axis] + (op.getReverse() ? distance : -distance);
      return pool.read(partial, indices,
                       distance ? combiner.identity()->attribute : Attribute());
    };
    int64_t size = estimate(domain.axes[axis].extent);
    for (int64_t covered = 1; covered < size; covered *= radix) {
      Expr sum = earlier(0);
      for (int64_t part = 1; part < radix && part * covered < size; ++part)
        sum = combiner(earlier(part * covered), sum);
      partial = storeBlock(sum);
    }
    return {storeBlock(asResult(combiner(before, earlier(op.getExclusive())))),
            combiner(before, pool.read(partial, lastOfBlock()))};
  }

  /// Creates a loop, and moves into its block.
  LoopOp enter(int64_t step, ValueRange inits) {
    auto loop = LoopOp::create(rewriter, op.getLoc(), length, step,
                               /*parallel=*/false, inits);
    rewriter.setInsertionPointToEnd(loop.getBody());
    domain.axes[axis].extent = domain.axes[k].extent = loop.getSize(0);
    first = pool.symbol(loop.getOffset(0));
    if (op.getReverse())
      first = pool.symbol(length) - first - pool.symbol(loop.getSize(0));
    return loop;
  }

  Expr termAt(AffineExpr index) const {
    Indices point = domain.identity();
    point[axis] = first + index;
    return substitute(input, point);
  }
  Stage reduce(AxisSet kept, Expr term) const {
    return reductionOver(
        domain, kept, axisBit(k),
        combiner.accumulate(combiner.identity(), asTotal(term)));
  }
  Expr asTotal(Expr term) const { return convert(term, combiner.op->type); }
  Expr asResult(Expr total) const { return convert(total, input->type); }
  Expr stateOf(Value state) const {
    return pool.read(state, domain.indicesOf(rows));
  }
  Value store(Expr value) {
    return domain.over(rows, value).build(rewriter).getResult(0);
  }
  Value storeBlock(Expr value) {
    return domain.over(rows | axisBit(axis), value)
        .build(rewriter)
        .getResult(0);
  }

  RewriterBase &rewriter;
  ScanOp op;
  /// That of the terms, which may be narrower than the totals.
  Expr identity;
  Combiner combiner;
  ExprPool &pool;
  Stage domain;
  unsigned axis, k;
  AxisSet rows;
  OpFoldResult length;
  Expr input;
  /// Where the current block starts in the input.
  AffineExpr first;
};
} // namespace

void refold::blockScan(RewriterBase &rewriter, ScanOp op,
                       const MachineModel &machine) {
  ExprPool pool(op.getContext());
  std::optional<Combiner> combiner = combinerOf(pool, op);
  if (!combiner || cast<ShapedType>(op.getType(0)).getRank() == maxAxes)
    return;
  bool inOrder = combiner->rounds &&
                 !bitEnumContainsAll(op.getLicence(), Licence::Reorder);
  if (inOrder && !op.getWide())
    return;
  BlockedScan scan(rewriter, op, *combiner);
  ScanBlocks blocks = scan.chooseBlocks(machine, inOrder);
  rewriter.setInsertionPoint(op);
  LoopOp loop = scan.createScan(blocks, inOrder);
  rewriter.setInsertionPoint(op);
  rewriter.replaceAllOpUsesWith(
      op, castTo(rewriter, loop.getResult(1), op.getType(0)));
  fuseEpilogues(rewriter, loop);
  if (inOrder)
    return rewriter.eraseOp(op);
  rewriter.setInsertionPoint(loop);
  LoopOp summary = scan.createSummary(blocks.summarySteps);
  rewriter.eraseOp(op);
  splitInTwoPasses(rewriter, loop, summary, machine);
}
