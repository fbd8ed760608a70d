//===- Family.cpp - Finding the readers of a square -----------------------===//

#include "Plan.h"

#include "refold/Analysis/Effects.h"
#include "refold/Analysis/Rankings.h"
#include "refold/Dialect/Refold/Neighbours.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace refold;
using namespace refold::recompute;

static std::array<unsigned, 2> sidesAt(ArrayRef<AffineExpr> indices,
                                       const Square &square) {
  return {*asAxis(indices[square.sides[0]]), *asAxis(indices[square.sides[1]])};
}

std::optional<std::array<unsigned, 2>> Family::sidesOf(StageOp op) {
  const Stage &stage = squares.stageOf(op);
  if (std::optional<Square> own = squares.find(op.getResult(0)))
    return sidesAt(stage.outputs[0].indices, *own);
  std::optional<std::array<unsigned, 2>> sides;
  std::pair<bool, double> best;
  for (Expr read : readsOf(stage.reduces() ? stage.terms() : stage.values()))
    if (std::optional<Square> square =
            isWhole(stage, read) ? squares.find(read->source) : std::nullopt;
        square && best < std::pair(square->isCostly, square->growth)) {
      best = {square->isCostly, square->growth};
      sides = sidesAt(read->indices, *square);
    }
  return sides;
}

StageOp Family::findPulled(StageOp reader, Expr read) {
  std::optional<Square> square = isWhole(squares.stageOf(reader), read)
                                     ? squares.find(read->source)
                                     : std::nullopt;
  if (!square || producerOf(read)->getBlock() != reader->getBlock() ||
      matchRanking(squares.stageOf(reader)))
    return nullptr;
  std::optional<std::array<unsigned, 2>> sides = sidesOf(reader);
  return sides && std::ranges::is_permutation(*sides,
                                              sidesAt(read->indices, *square))
             ? producerOf(read)
             : nullptr;
}

bool Family::onlyPulls(StageOp reader, Operation *square) {
  return llvm::all_of(accessesOf(squares.stageOf(reader).roots()),
                      [&](Expr access) {
                        return access->source.getDefiningOp() != square ||
                               findPulled(reader, access);
                      });
}

unsigned Family::axisIn(StageOp square, Expr read, unsigned axis) {
  size_t dim =
      llvm::find(read->indices, read->pool->axis(axis)) - read->indices.begin();
  assert(dim < read->indices.size() && "the read lacks that axis");
  return *asAxis(squares.stageOf(square).outputs[0].indices[dim]);
}

SmallVector<StageOp> Family::pulledBy(StageOp reader) {
  SmallVector<StageOp> pulled;
  for (Expr read : readsOf(squares.stageOf(reader).roots()))
    if (StageOp square = findPulled(reader, read))
      pulled.push_back(square);
  return pulled;
}

bool Family::readsCostly(StageOp op) {
  return llvm::any_of(pulledBy(op), [&](StageOp square) {
    return squares.find(square.getResult(0))->isCostly;
  });
}

void Family::addSink(StageOp op) {
  if (llvm::any_of(sinks, [&](const Sink &sink) { return sink.op == op; }))
    return;
  std::array<unsigned, 2> sides = *sidesOf(op);
  Sink sink{op, &squares.stageOf(op), sides[0], sides[1]};
  for (Expr read : readsOf(sink.stage->roots()))
    if (StageOp square = findPulled(op, read)) {
      sink.tile |= read->axes;
      if (squares.find(read->source)->isCostly == isCostly)
        members.insert(square);
    }
  // A square that has to be stored, and reads no other square, gains nothing
  // from the loop.
  if (sink.tile && Effects(op).accesses.empty())
    sinks.push_back(sink);
}

void Family::visitUsers(StageOp square) {
  Value value = square.getResult(0);
  for (Operation *user : value.getUsers()) {
    auto op = dyn_cast<StageOp>(
        isa<tensor::ExtractOp>(user) ? user->getParentOp() : user);
    if (!op || op->getBlock() != square->getBlock() ||
        op.getNumResults() == 0) {
      addSink(square);
      continue;
    }
    const Stage &stage = squares.stageOf(op);
    std::optional<Square> own = squares.find(op.getResult(0));
    // A mask that is cheap does not tie the layers that use it together.
    if (!isCostly && ((own && own->isCostly) || readsCostly(op)))
      continue;
    for (Expr access : accessesOf(stage.roots())) {
      if (access->source != value)
        continue;
      if (!findPulled(op, access)) {
        if (!squares.isSparse(stage, access))
          addSink(square);
      } else if (own) {
        members.insert(op);
      } else {
        addSink(op);
      }
    }
  }
}

/// A sink comes after each one whose result it needs, unless that is a square
/// that it computes itself. A result may also pass through memory.
void Family::findLevels() {
  llvm::sort(sinks, [](const Sink &a, const Sink &b) {
    return a.op->isBeforeInBlock(b.op);
  });
  DenseMap<Operation *, unsigned> levels;
  DenseSet<Operation *> seen;
  unsigned levelOfMemory = 0;
  Sink *next = sinks.begin();
  for (Operation *op = next->op; next != sinks.end(); op = op->getNextNode()) {
    SmallVector<StageOp> pulled;
    if (op == next->op || members.contains(op))
      pulled = pulledBy(cast<StageOp>(op));
    llvm::erase_if(pulled, [&](StageOp square) {
      return !onlyPulls(cast<StageOp>(op), square);
    });
    unsigned level = 0;
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        if (Operation *source = operand.getDefiningOp())
          level = std::max(level, levels.lookup(source) +
                                      (seen.contains(source) &&
                                       !llvm::is_contained(pulled, source)));
    });
    if (touchesMemory(op))
      level = levelOfMemory = std::max(level, levelOfMemory);
    levels[op] = level;
    if (op == next->op) {
      seen.insert(op);
      (next++)->level = level;
    }
  }
}

Family::Family(ExprPool &pool, StageOp op) : squares(pool) {
  if (squares.find(op.getResult(0)) || !sidesOf(op))
    return;
  isCostly = readsCostly(op);
  addSink(op);
  for (unsigned next = 0; next < members.size(); ++next) {
    auto square = cast<StageOp>(members[next]);
    for (StageOp source : pulledBy(square))
      if (squares.find(source.getResult(0))->isCostly == isCostly)
        members.insert(source);
    visitUsers(square);
  }
  if (!sinks.empty())
    findLevels();
}

llvm::MapVector<Node, Indices> Family::coneOf(const Sink &sink) {
  llvm::MapVector<Node, Indices> cone;
  cone[{sink.op, sink.cut()}] = sink.stage->identity();
  for (unsigned next = 0; next < cone.size(); ++next) {
    auto [node, place] = cone.begin()[next];
    auto reader = cast<StageOp>(node.first);
    for (Expr read : readsOf(squares.stageOf(reader).roots())) {
      StageOp square = findPulled(reader, read);
      if (!square || !read->uses(node.second))
        continue;
      const Stage &stage = squares.stageOf(square);
      Indices own(stage.axes.size());
      for (auto [written, index] :
           llvm::zip(stage.outputs[0].indices, read->indices))
        if (asAxis(written))
          own[*asAxis(written)] = place[*asAxis(index)];
      cone.insert({{square, axisIn(square, read, node.second)}, own});
    }
  }
  return cone;
}

Indices Family::placeIn(const Sink &leader, const Sink &sink) {
  llvm::MapVector<Node, Indices> theirs = coneOf(leader);
  Indices place;
  for (const auto &[node, own] : coneOf(sink)) {
    if (!members.contains(node.first) || !theirs.contains(node))
      continue;
    place.resize(sink.stage->axes.size());
    for (auto [index, other] : llvm::zip(own, theirs[node]))
      if (index && other)
        place[*asAxis(index)] = other;
  }
  return place;
}
