//===- Loops.cpp - Emitting loops, branches and their indices -------------===//

#include "refold/Target/Common/Loops.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace refold;

Value refold::createIndexConstant(ImplicitLocOpBuilder &builder,
                                  int64_t value) {
  return arith::ConstantIndexOp::create(builder, value);
}

Value refold::materialize(ImplicitLocOpBuilder &builder, OpFoldResult index) {
  return getValueOrCreateConstantIndexOp(builder, builder.getLoc(), index);
}

BlockGrid::BlockGrid(ImplicitLocOpBuilder &builder, LoopOp loop)
    : total(createIndexConstant(builder, 1)) {
  for (auto [extent, step] : llvm::zip(loop.getExtents(), loop.getSteps())) {
    extents.push_back(materialize(builder, extent));
    steps.push_back(createIndexConstant(builder, step));
    counts.push_back(
        builder.createOrFold<arith::CeilDivUIOp>(extents.back(), steps.back()));
    total = builder.createOrFold<arith::MulIOp>(total, counts.back());
  }
}

SmallVector<Value> BlockGrid::offsetsOf(ImplicitLocOpBuilder &builder,
                                        Value number) const {
  SmallVector<Value> offsets(counts.size());
  for (unsigned dim : llvm::reverse(llvm::seq(counts.size()))) {
    Value own = number;
    if (dim > 0) {
      own = builder.createOrFold<arith::RemUIOp>(number, counts[dim]);
      number = builder.createOrFold<arith::DivUIOp>(number, counts[dim]);
    }
    offsets[dim] = builder.createOrFold<arith::MulIOp>(own, steps[dim]);
  }
  return offsets;
}

SmallVector<Value> refold::createFor(
    ImplicitLocOpBuilder &builder, Value first, Value end, Value step,
    ValueRange state,
    function_ref<SmallVector<Value>(Value, const SmallVector<Value> &)> body) {
  auto inside = [&](OpBuilder &at, Location, Value index, ValueRange carried) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(at.getInsertionBlock());
    scf::YieldOp::create(builder, body(index, carried));
  };
  return scf::ForOp::create(builder, first, end, step, state, inside)
      .getResults();
}

void refold::createIf(ImplicitLocOpBuilder &builder, Value condition,
                      function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(builder);
  if (condition)
    builder.setInsertionPoint(
        scf::IfOp::create(builder, condition).thenYield());
  body();
}

SmallVector<Value>
refold::createIfElse(ImplicitLocOpBuilder &builder, Value condition,
                     function_ref<SmallVector<Value>(bool)> arm) {
  auto inside = [&](bool holds) {
    return [&, holds](OpBuilder &at, Location) {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToEnd(at.getInsertionBlock());
      scf::YieldOp::create(builder, arm(holds));
    };
  };
  return scf::IfOp::create(builder, condition, inside(true), inside(false))
      .getResults();
}

void refold::inlineBlock(ImplicitLocOpBuilder &builder, LoopOp loop,
                         ValueRange offsets, Value thread) {
  SmallVector<Value> arguments;
  for (auto [offset, extent, step] :
       llvm::zip(offsets, loop.getExtents(), loop.getSteps())) {
    Value left =
        arith::SubIOp::create(builder, materialize(builder, extent), offset);
    arguments.append(
        {offset, arith::MinSIOp::create(builder, left,
                                        createIndexConstant(builder, step))});
  }
  arguments.resize(loop.getBody()->getNumArguments(), thread);
  loop.getYield().erase();
  IRRewriter(builder.getContext())
      .inlineBlockBefore(loop.getBody(), builder.getInsertionBlock(),
                         builder.getInsertionPoint(), arguments);
}

void refold::lowerInOrder(LoopOp loop) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  SmallVector<Value> offsets;
  for (auto [extent, step] : llvm::zip(loop.getExtents(), loop.getSteps())) {
    auto inner = scf::ForOp::create(builder, createIndexConstant(builder, 0),
                                    materialize(builder, extent),
                                    createIndexConstant(builder, step));
    offsets.push_back(inner.getInductionVar());
    builder.setInsertionPointToStart(inner.getBody());
  }
  inlineBlock(builder, loop, offsets);
  loop.erase();
}

Value refold::interleaveRows(ImplicitLocOpBuilder &builder, Value task,
                             Value tasks, Value length, int64_t rows) {
  Value whole = builder.createOrFold<arith::MulIOp>(
      length, createIndexConstant(builder, rows));
  Value within = builder.createOrFold<arith::RemUIOp>(task, whole);
  Value first = builder.createOrFold<arith::SubIOp>(task, within);
  Value size = builder.createOrFold<arith::MinUIOp>(
      whole, builder.createOrFold<arith::SubIOp>(tasks, first));
  Value height = builder.createOrFold<arith::DivUIOp>(size, length);
  Value column = builder.createOrFold<arith::DivUIOp>(within, height),
        row = builder.createOrFold<arith::RemUIOp>(within, height);
  return builder.createOrFold<arith::AddIOp>(
      builder.createOrFold<arith::AddIOp>(first, column),
      builder.createOrFold<arith::MulIOp>(row, length));
}
