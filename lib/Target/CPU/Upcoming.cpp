//===- Upcoming.cpp - Prefetching under a contraction ---------------------===//

#include "Upcoming.h"
#include "Accesses.h"
#include "Runs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Contractions.h"
#include "refold/Target/Common/Loops.h"

using namespace refold;
using namespace refold::cpu;

static bool hasBounds(const Stage &stage) {
  return llvm::all_of(stage.axes, [](const Axis &axis) {
    return boundOf(axis.extent).value_or(0) > 0;
  });
}

static bool isInside(Value value, LoopOp task) {
  return task.getRegion().isAncestor(value.getParentRegion());
}

/// The parallel loop around `op`, if that is its only contraction or a long
/// one. It is at most one loop deep there, and under no guard.
static LoopOp findTask(StageOp op, const Stage &stage) {
  constexpr double manyProducts = 1 << 22;
  int64_t lanes = stage.schedule ? stage.schedule.getVector() : -1;
  auto task = dyn_cast<LoopOp>(op->getParentOp());
  if (task && !task.getParallel())
    task =
        task.getRank() == 1 ? dyn_cast<LoopOp>(task->getParentOp()) : nullptr;
  if (!task || !task.getParallel() || lanes < 0 || stage.axes[lanes].reduces ||
      !hasBounds(stage) || !matchContraction(stage))
    return nullptr;
  if (volumeOf(stage, stage.allAxes()) >= manyProducts)
    return task;
  WalkResult others = task.walk([&](StageOp other) {
    return other != op && matchContraction(Stage(*stage.pool, other))
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return others.wasInterrupted() ? nullptr : task;
}

// All the columns' panels then stay in L2, and the rows pass through once, in
// the order of memory.
AxisSet cpu::findSweptRows(StageOp op, const Stage &stage) {
  constexpr double manyRows = 48;
  if (!findTask(op, stage))
    return 0;
  Contraction product = *matchContraction(stage);
  if (product.rows & axisBit(stage.schedule.getVector()))
    product = product.transposed();
  bool fits =
      volumeOf(stage, product.right->axes) * bytesOf(product.right->type) <=
      TargetAttr::lookUp(op).getL2Bytes() / 2.0;
  return fits && product.right->isRead() && isLaidOut(product.right->source) &&
                 (product.rows | product.columns) == stage.parallelAxes() &&
                 volumeOf(stage, product.rows) >= manyRows
             ? product.rows
             : 0;
}

/// sum + value * factor
static Value addScaled(ImplicitLocOpBuilder &builder, Value sum, Value value,
                       int64_t factor) {
  return builder.createOrFold<arith::AddIOp>(
      sum, builder.createOrFold<arith::MulIOp>(
               value, createIndexConstant(builder, factor)));
}

int64_t Upcoming::Lines::size() const {
  return llvm::product_of(llvm::map_range(levels, std::mem_fn(&Level::count)));
}

/// The box that `access` covers in `owner`, if it is worth asking for. The
/// lines follow the loops in `order`, or else memory.
std::optional<Upcoming::Lines>
Upcoming::findLines(const Stage &owner, Expr access,
                    ArrayRef<unsigned> order) const {
  // With more lines than this for each product, memory sets the pace anyway.
  constexpr double leastProductsInLine = 512;
  constexpr int64_t fewLines = 32, longestBurst = 8;
  auto [strides, offset] =
      cast<MemRefType>(access->source.getType()).getStridesAndOffset();
  if (ShapedType::isDynamic(offset) || ShapedType::isDynamicShape(strides))
    return std::nullopt;
  Lines box{.address = builder.getAffineConstantExpr(offset)};
  for (auto [index, stride] : llvm::zip(access->indices, strides))
    box.address = access->pool->simplify(box.address + index * stride);

  SmallVector<Lines::Level> steps;
  for (auto [position, axis] : llvm::enumerate(owner.axes))
    if (int64_t stride = coefficientOf(box.address, position))
      steps.push_back({stride, *boundOf(axis.extent),
                       llvm::find(order, position) - order.begin()});
  llvm::sort(steps, [](auto a, auto b) {
    return std::tie(a.stride, a.depth) < std::tie(b.stride, b.depth);
  });
  if (steps.empty() || steps[0].stride != 1)
    return std::nullopt;
  // Axes whose steps overlap form one level, and so do those that adjoin in
  // memory and in time.
  box.levels = {steps[0]};
  for (auto [stride, count, depth] : llvm::drop_begin(steps)) {
    Lines::Level &inner = box.levels.front();
    if (stride % inner.stride == 0 &&
        stride < inner.count * inner.stride + (depth <= inner.depth)) {
      inner.count += (count - 1) * (stride / inner.stride);
      inner.depth = std::min(inner.depth, depth);
    } else {
      box.levels.insert(box.levels.begin(), {stride, count, depth});
    }
  }
  llvm::sort(MutableArrayRef(box.levels).drop_back(), [](auto a, auto b) {
    return std::tie(a.depth, b.stride) < std::tie(b.depth, a.stride);
  });
  Lines::Level &run = box.levels.back();
  run.stride = lineBytes / bytesOf(access->type);
  run.count = llvm::divideCeilSigned(run.count, run.stride);

  double productsInLine = volumeOf(stage, stage.allAxes()) / box.size();
  if (box.size() <= fewLines || productsInLine < leastProductsInLine)
    return std::nullopt;
  box.pace = productsInRun > longestBurst * productsInLine ? Pace::EachStep
                                                           : Pace::EachRun;
  box.elements = FlatView(builder, *access->pool, access->source).elements;
  return box;
}

/// The reads and the places of `stage` that lie outside `task`.
static Exprs findShared(const Stage &stage, LoopOp task) {
  Exprs accesses = stage.roots();
  accesses.append(placesOf(stage));
  return llvm::filter_to_vector<2>(readsOf(accesses), [&](Expr access) {
    return !isInside(access->source, task);
  });
}

/// Maps the offsets of `loop` to those of its next block if `steps` holds, and
/// returns whether they then start again.
static Value advance(ImplicitLocOpBuilder &builder, LoopOp loop, Value steps,
                     IRMapping &next) {
  Value zero = createIndexConstant(builder, 0);
  for (unsigned dim : llvm::reverse(llvm::seq(loop.getRank()))) {
    Value step = createIndexConstant(builder, loop.getSteps()[dim]);
    Value offset = builder.createOrFold<arith::AddIOp>(
        loop.getOffset(dim),
        builder.createOrFold<arith::SelectOp>(steps, step, zero));
    steps = arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, offset,
                                  materialize(builder, loop.getExtents()[dim]));
    next.map(loop.getOffset(dim),
             arith::SelectOp::create(builder, steps, zero, offset));
  }
  return steps;
}

/// Computes `index` again from the offsets in `known`. One that is no plain
/// function of those is taken to be 0, which only wastes the prefetches.
static Value recompute(ImplicitLocOpBuilder &builder, Value index, LoopOp task,
                       IRMapping &known) {
  if (known.contains(index) || !isInside(index, task))
    return known.lookupOrDefault(index);
  Operation *maker = index.getDefiningOp();
  if (!maker || !isPure(maker) || maker->getNumRegions() != 0 ||
      !llvm::all_of(maker->getOperandTypes(), llvm::IsaPred<IndexType>) ||
      !index.getType().isIndex())
    return createIndexConstant(builder, 0);
  for (Value operand : maker->getOperands())
    known.map(operand, recompute(builder, operand, task, known));
  builder.clone(*maker, known);
  return known.lookup(index);
}

/// The value of `address` for the first point of the block that `known` maps
/// the offsets to.
static Value createStart(ImplicitLocOpBuilder &builder, ExprPool &pool,
                         AffineExpr address, LoopOp task, IRMapping &known) {
  Value start = createIndexConstant(builder, constantOf(address));
  for (Value symbol : llvm::to_vector(pool.getSymbols()))
    if (int64_t factor = coefficientOf(address, pool.symbol(symbol)))
      start = addScaled(builder, start, recompute(builder, symbol, task, known),
                        factor);
  return start;
}

Upcoming::Upcoming(ImplicitLocOpBuilder &builder, StageOp op,
                   const Stage &stage, ArrayRef<unsigned> loops)
    : builder(builder), stage(stage), loops(loops) {
  LoopOp task = findTask(op, stage);
  if (!task)
    return;
  TargetAttr target = TargetAttr::lookUp(op);
  productsInRun =
      std::min<double>(volumeOf(stage, axisBit(loops.back())), runLength) *
      lanesOf(stage, target);
  for (auto [axis, count] : llvm::zip(stage.axes, stage.schedule.getUnroll()))
    productsInRun *= axis.reduces ? 1 : count;

  // A thread takes its tasks in order, so it knows which block comes next.
  auto loop = cast<LoopOp>(op->getParentOp());
  IRMapping same, next;
  for (LoopOp around : {task, loop})
    for (unsigned dim : llvm::seq(around.getRank()))
      same.map(around.getOffset(dim), around.getOffset(dim));
  Value always = arith::ConstantIntOp::create(builder, 1, 1),
        isLast = loop == task ? always : advance(builder, loop, always, next);
  advance(builder, task, isLast, next);
  auto startOf = [&](const Lines &box, IRMapping &block) {
    return createStart(builder, *stage.pool, box.address, task, block);
  };

  auto addMap = [&](Operation *other, IRMapping &block, Value wanted) {
    if (!isa<StageOp>(other))
      return;
    Stage map(*stage.pool, cast<StageOp>(other));
    if (map.reduces() || !hasBounds(map))
      return;
    for (Expr access : findShared(map, task))
      if (std::optional<Lines> box = findLines(map, access, {});
          box && box->size() * lineBytes <= target.getL2Bytes() / 4) {
        box->start = startOf(*box, block);
        box->wanted = wanted;
        boxes.push_back(*box);
      }
  };
  // The copies in its loop run next for the next block. The maps that follow
  // that loop have to wait for its last trip.
  for (Operation *other = op; loop != task && (other = other->getPrevNode());)
    addMap(other, next, nullptr);
  for (Operation *other = loop == task ? op.getOperation() : loop;
       (other = other->getNextNode()) && !isa<LoopOp>(other);)
    addMap(other, same, loop == task ? nullptr : isLast);

  constexpr int64_t leadLines = 192;
  AxisSet rows = findSweptRows(op, stage);
  for (Expr access : findShared(stage, task))
    if (std::optional<Lines> box = access->axes & rows
                                       ? findLines(stage, access, loops)
                                       : std::nullopt) {
      box->start = startOf(*box, same);
      box->nextStart = startOf(*box, next);
      // A window reads rows that lie well ahead of its result's.
      box->lead = findWindows(stage, access, -1).empty()
                      ? std::min(leadLines, box->size())
                      : box->size() / 3;
      boxes.push_back(*box);
    }
}

bool Upcoming::hasOwnRows() const {
  return llvm::any_of(boxes, [](const Lines &box) { return box.lead > 0; });
}

/// Asks for `count` lines of `box`, from line `first` on.
void Upcoming::prefetchLines(const Lines &box, Value first,
                             int64_t count) const {
  // The lines of a chunk are neighbours, and share the divisions.
  auto [line, length, innermost] = box.levels.back();
  int64_t chunk = box.levels.size() == 1
                      ? 1
                      : std::gcd(llvm::bit_ceil<uint64_t>(count), length);
  auto constant = [&](int64_t value) {
    return createIndexConstant(builder, value);
  };
  first = builder.createOrFold<arith::AndIOp>(first, constant(-chunk));
  for (int64_t done = 0; done < count; done += chunk) {
    Value address = box.start,
          number = builder.createOrFold<arith::AddIOp>(first, constant(done));
    if (box.nextStart) {
      Value beyond =
                arith::SubIOp::create(builder, number, constant(box.size())),
            isBeyond = arith::CmpIOp::create(builder, arith::CmpIPredicate::sge,
                                             beyond, constant(0));
      address =
          arith::SelectOp::create(builder, isBeyond, box.nextStart, address);
      number = arith::SelectOp::create(builder, isBeyond, beyond, number);
    }
    for (auto [stride, lines, depth] :
         llvm::reverse(llvm::drop_begin(box.levels))) {
      Value index = arith::RemUIOp::create(builder, number, constant(lines));
      address = addScaled(builder, address, index, stride);
      number = arith::DivUIOp::create(builder, number, constant(lines));
    }
    address = addScaled(builder, address, number, box.levels.front().stride);
    for (int64_t next : llvm::seq(chunk))
      memref::PrefetchOp::create(
          builder, box.elements,
          addScaled(builder, address, constant(next), line),
          /*isWrite=*/false, /*localityHint=*/3,
          /*isDataCache=*/true);
  }
}

void Upcoming::prefetch(const Tile &tile, Pace pace) const {
  // The share of the products that `tile` has, and that came before it. The
  // second is in fixed point.
  constexpr int64_t fractionBits = 32;
  for (const Lines &box : boxes) {
    if (box.pace != pace)
      continue;
    double lines = box.size();
    Value first = createIndexConstant(builder, box.lead << fractionBits);
    for (unsigned axis : loops) {
      lines /= *boundOf(stage.axes[axis].extent);
      first = addScaled(builder, first, tile.origin[axis],
                        std::ceil(std::ldexp(lines, fractionBits)));
      lines *=
          tile.counts[axis] * (int(axis) == tile.vectorAxis ? tile.lanes : 1);
    }
    first = builder.createOrFold<arith::ShRUIOp>(
        first, createIndexConstant(builder, fractionBits));
    if (box.wanted)
      first = builder.createOrFold<arith::SelectOp>(
          box.wanted, first, createIndexConstant(builder, 0));
    prefetchLines(box, first, std::ceil(float(lines)));
  }
}
