//===- Reroll.cpp - Rolling unrolled loops up again -----------------------===//
//
//   for k < 9 step 3: s += x[k]; s += x[k + 1]; s += x[k + 2]
//   s += x[9]
//     ->  for k < 10: s += x[k]
//
// As written, that is no sum with one term for each k, and nothing would know
// it for a contraction. The copies may also be jammed into shared inner loops,
// and the remainder may be a loop. The result has the same bits.
//
//===----------------------------------------------------------------------===//

#include "Copies.h"
#include "Raise.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/IntegerFacts.h"

using namespace refold;
using namespace refold::nests;
using affine::AffineForOp;

/// Bounds the depth of a match, and the pairs of accesses that are compared.
constexpr int64_t mostOps = 1024;

using Accesses = SmallVector<ScalarAccess, 0>;

/// Appends the accesses of `root` in program order, unless it has other
/// effects, or too many ops.
static LogicalResult collectAccesses(Operation *root, Accesses &accesses) {
  int64_t count = 0;
  WalkResult walk = root->walk([&](Operation *op) -> WalkResult {
    std::optional<ScalarAccess> access = ScalarAccess::match(op);
    if (access)
      accesses.push_back(*access);
    return success(++count <= mostOps &&
                   (access || CountedLoop::match(op) ||
                    isa<scf::IfOp, affine::AffineIfOp>(op) ||
                    (op->getNumRegions() == 0 && isMemoryEffectFree(op))));
  });
  return failure(walk.wasInterrupted());
}

static SmallVector<Operation *> storesOf(const Accesses &accesses) {
  SmallVector<Operation *> stores;
  for (const ScalarAccess &access : accesses)
    if (access.stored)
      stores.push_back(access.op);
  return stores;
}

namespace {
/// How two ops in the body of a loop lie to each other.
struct Order {
  Order(Operation *a, Operation *b, Block *body) {
    Block *block = a->getBlock();
    while (!block->findAncestorOpInBlock(*b))
      block = block->getParentOp()->getBlock();
    a = block->findAncestorOpInBlock(*a);
    b = block->findAncestorOpInBlock(*b);
    isBefore = a != b && a->isBeforeInBlock(b);
    for (; block != body; block = block->getParentOp()->getBlock())
      if (std::optional<CountedLoop> loop =
              CountedLoop::match(block->getParentOp()))
        loops.push_back(*loop);
  }

  bool isBefore;
  /// The inner loops around both, innermost first.
  SmallVector<CountedLoop> loops;
};

/// A value that each copy passes on to the next.
struct Chain {
  Value start;
  OpOperand *end;
  /// What each copy makes of it.
  SmallVector<Value> steps;
};
} // namespace

/// Whether different iterations of `loops` give the two different elements.
static bool meetInOneIteration(const ScalarAccess &a, const ScalarAccess &b,
                               ArrayRef<CountedLoop> loops) {
  return llvm::all_of(loops, [&](CountedLoop loop) {
    LinearIndex index = LinearIndex::of(loop.getInductionVar());
    return a.buffer == b.buffer &&
           llvm::any_of(llvm::zip(a.subscripts, b.subscripts), [&](auto pair) {
             auto &[first, second] = pair;
             return first == second && (first - index).getConstant();
           });
  });
}

/// Whether the accesses of `copies`, which lie in `home`, would see the same
/// memory if each copy ran in turn, in the order of the pattern.
static bool mayRunInTurn(ArrayRef<Copy> copies, CountedLoop loop, Block *home) {
  struct Event {
    size_t copy;
    Operation *pattern;
    ScalarAccess access;
  };
  SmallVector<Event, 0> events;
  for (auto [number, copy] : llvm::enumerate(copies))
    for (auto [pattern, own] : copy.ops)
      if (std::optional<ScalarAccess> access = ScalarAccess::match(own))
        events.push_back({number, pattern, *access});
  auto commute = [&](const Event &a, const Event &b) {
    if ((!a.access.stored && !b.access.stored) ||
        !mayAlias(a.access.buffer, b.access.buffer))
      return true;
    Order order(a.access.op, b.access.op, home),
        wanted(a.pattern, b.pattern, loop.getBody());
    if (a.copy == b.copy
            ? order.isBefore == wanted.isBefore &&
                  order.loops.size() == wanted.loops.size()
            : order.isBefore &&
                  meetInOneIteration(a.access, b.access, order.loops))
      return true;
    return !mayOverlap(a.access, b.access,
                       order.loops.empty() ? nullptr
                                           : order.loops.back().getOperation());
  };
  for (auto [position, a] : llvm::enumerate(events))
    for (const Event &b : ArrayRef(events).drop_front(position + 1))
      if (!commute(a, b))
        return false;
  return true;
}

/// The values that `loop` carries, and those that stay in a register between
/// the only load and the only store of an element. Takes those stores out of
/// `stores`.
static SmallVector<Chain> findChains(CountedLoop loop, const Accesses &accesses,
                                     SmallVectorImpl<Operation *> &stores) {
  SmallVector<Chain> chains;
  for (auto [start, end] : llvm::zip(
           loop.getCarried(), loop.getBody()->getTerminator()->getOpOperands()))
    chains.push_back({start, &end});
  for (const ScalarAccess &store : accesses) {
    auto pair = llvm::filter_to_vector<2>(accesses, [&](const auto &other) {
      return store.stored && mayAlias(store.buffer, other.buffer);
    });
    if (pair.size() != 2 || pair[0].stored || pair[0].buffer != store.buffer ||
        pair[0].op->getBlock() != store.op->getBlock() ||
        !meetInOneIteration(pair[0], store,
                            Order(pair[0].op, store.op, loop.getBody()).loops))
      continue;
    // Every copy would run this store, at the same element.
    Copy next(loop, loop.getBody(),
              LinearIndex::of(loop.getInductionVar()) + 1);
    if (pair[0].subscripts != store.subscripts ||
        !next.match(pair[0].op, pair[0].op) ||
        llvm::any_of(next.ops.keys(), [&](Operation *op) {
          return op != pair[0].op && ScalarAccess::match(op);
        }))
      continue;
    chains.push_back({pair[0].op->getResult(0), &store.op->getOpOperand(0)});
    llvm::erase(stores, store.op);
  }
  return chains;
}

/// Guesses the steps of `chain`: evenly spaced ones among the values that lie
/// between its ends, and are made as its end is.
static bool guessSteps(Chain &chain, int64_t count) {
  auto end = dyn_cast<OpResult>(chain.end->get());
  if (!end)
    return false;
  Block *block = chain.end->getOwner()->getBlock();
  SmallPtrSet<Operation *, 16> after, before;
  auto addUsers = [&](Value value) {
    for (Operation *user : value.getUsers())
      after.insert(block->findAncestorOpInBlock(*user));
  };
  addUsers(chain.start);
  for (Operation &op : *block)
    if (after.contains(&op))
      llvm::for_each(op.getResults(), addUsers);
  SmallVector<Value> like;
  for (Operation &op : llvm::reverse(*block)) {
    bool leadsToEnd =
        &op == end.getOwner() ||
        llvm::any_of(op.getUsers(), [&](Operation *user) {
          return before.contains(block->findAncestorOpInBlock(*user));
        });
    if (!leadsToEnd)
      continue;
    before.insert(&op);
    if (after.contains(&op) && op.getName() == end.getOwner()->getName() &&
        op.getResultTypes() == end.getOwner()->getResultTypes())
      like.push_back(op.getResult(end.getResultNumber()));
  }
  if (like.empty() || like.size() % count != 0)
    return false;
  chain.steps.clear();
  for (int64_t copy : llvm::reverse(llvm::seq(count)))
    chain.steps.push_back(like[copy * (like.size() / count)]);
  return true;
}

/// The `count` copies that make up the body of `loop`, or none. The first is
/// the pattern.
static SmallVector<Copy, 0> findCopies(CountedLoop loop, int64_t count,
                                       MutableArrayRef<Chain> chains,
                                       SmallVector<Operation *> stores) {
  if (stores.size() % count != 0 ||
      !llvm::all_of(chains, [&](Chain &one) { return guessSteps(one, count); }))
    return {};
  SmallVector<Copy, 0> copies;
  for (int64_t number : llvm::seq(count)) {
    Copy &copy =
        copies.emplace_back(loop, loop.getBody(),
                            LinearIndex::of(loop.getInductionVar()) +
                                number * (*loop.getConstantStep() / count));
    for (const Chain &chain : chains)
      copy.assume(chain.start, number ? chain.steps[number - 1] : chain.start);
    for (const Chain &chain : chains)
      if (!copy.match(chain.steps[0], chain.steps[number]))
        return {};
  }
  while (!stores.empty()) {
    Operation *pattern = stores.front();
    for (Copy &copy : copies) {
      auto *own = llvm::find_if(
          stores, [&](Operation *store) { return copy.match(pattern, store); });
      if (own == stores.end())
        return {};
      stores.erase(own);
    }
  }
  if (!mayRunInTurn(copies, loop, loop.getBody()))
    return {};
  return copies;
}

/// Erases the ops from `first` to `last`, and inside them, that nothing needs.
static void eraseDead(Operation *first, Operation *last) {
  auto tops = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(first->getIterator(), std::next(last->getIterator()))));
  for (Operation *top : llvm::reverse(tops))
    top->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (isOpTriviallyDead(op))
        op->erase();
    });
}

/// Erases all but the first of `copies`.
static void keepPattern(CountedLoop loop, ArrayRef<Copy> copies,
                        ArrayRef<Chain> chains) {
  for (const Chain &chain : chains)
    chain.end->set(chain.steps[0]);
  for (const Copy &copy : copies.drop_front()) {
    // What an inner loop carries for this copy now stays as it starts.
    for (auto [pattern, own] : copy.values) {
      auto carried = dyn_cast<BlockArgument>(own);
      if (!carried || carried.getArgNumber() == 0 ||
          copies[0].values.contains(own) ||
          !loop->isProperAncestor(carried.getOwner()->getParentOp()))
        continue;
      auto inner = cast<LoopLikeOpInterface>(carried.getOwner()->getParentOp());
      inner.getTiedLoopYieldedValue(carried)->set(carried);
      if (auto first = dyn_cast<BlockArgument>(pattern);
          first && first.getOwner() == carried.getOwner())
        inner.getTiedLoopInit(carried)->set(
            inner.getTiedLoopInit(first)->get());
    }
  }
  SmallVector<Operation *> stale;
  for (const Copy &copy : copies.drop_front())
    llvm::copy_if(copy.ops.values(), std::back_inserter(stale),
                  llvm::IsaPred<memref::StoreOp, affine::AffineStoreOp>);
  for (Operation *store : stale)
    store->erase();
  eraseDead(&loop.getBody()->front(), &loop.getBody()->back());
}

static void setUpperBound(CountedLoop loop, CountedLoop::Bound bound) {
  if (auto affine = dyn_cast<AffineForOp>(loop.getOperation()))
    return affine.setUpperBound(llvm::to_vector(bound.operands), bound.map);
  cast<scf::ForOp>(loop.getOperation()).setUpperBound(bound.operands[0]);
}

/// Divides the step by `count`, and ends the loop where its last copy did.
static void refineStep(CountedLoop loop, int64_t count) {
  int64_t step = *loop.getConstantStep();
  CountedLoop::Bound lower = loop.getLowerBound(), upper = loop.getUpperBound();
  bool isWhole = (LinearIndex::of(upper.map, upper.operands)[0] -
                  LinearIndex::of(lower.map, lower.operands)[0])
                     .isMultipleOf(step);
  if (auto affine = dyn_cast<AffineForOp>(loop.getOperation())) {
    affine.setStep(step / count);
    unsigned dims = upper.map.getNumDims(), own = lower.map.getNumDims();
    AffineExpr first = lower.map.shiftDims(dims)
                           .shiftSymbols(upper.map.getNumSymbols())
                           .getResult(0);
    auto operands = llvm::to_vector(llvm::concat<Value>(
        upper.operands.take_front(dims), lower.operands.take_front(own),
        upper.operands.drop_front(dims), lower.operands.drop_front(own)));
    AffineExpr end =
        first + (upper.map.getResult(0) - first).ceilDiv(step) * step;
    if (!isWhole)
      affine.setUpperBound(
          operands,
          AffineMap::get(dims + own, operands.size() - dims - own, end));
    return;
  }
  auto op = cast<scf::ForOp>(loop.getOperation());
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  if (!isWhole) {
    Value trips = builder.createOrFold<arith::CeilDivSIOp>(
        builder.createOrFold<arith::SubIOp>(op.getUpperBound(),
                                            op.getLowerBound()),
        op.getStep());
    op.setUpperBound(builder.createOrFold<arith::AddIOp>(
        op.getLowerBound(),
        builder.createOrFold<arith::MulIOp>(trips, op.getStep())));
  }
  op.setStep(arith::ConstantOp::create(
      builder, builder.getIntegerAttr(op.getStep().getType(), step / count)));
}

static bool rollUp(CountedLoop loop) {
  int64_t step = loop.getConstantStep().value_or(1);
  Accesses accesses;
  if (step == 1 || loop.isUnsigned() ||
      loop.getLowerBound().map.getNumResults() != 1 ||
      loop.getUpperBound().map.getNumResults() != 1 ||
      failed(collectAccesses(loop, accesses)))
    return false;
  SmallVector<Operation *> stores = storesOf(accesses);
  SmallVector<Chain> chains = findChains(loop, accesses, stores);
  if (stores.empty() && chains.empty())
    return false;
  for (int64_t count = std::min(step, mostOps); count > 1; --count) {
    if (step % count != 0)
      continue;
    if (auto copies = findCopies(loop, count, chains, stores);
        !copies.empty()) {
      keepPattern(loop, copies, chains);
      refineStep(loop, count);
      return true;
    }
  }
  return false;
}

/// Whether `copy` has the stores of `loop` as `stores`, with the same effect.
static bool matchStores(Copy &copy, CountedLoop loop, Block *home,
                        ArrayRef<Operation *> stores) {
  Accesses accesses;
  return succeeded(collectAccesses(loop, accesses)) &&
         llvm::equal(storesOf(accesses), stores,
                     [&](Operation *pattern, Operation *own) {
                       return copy.match(pattern, own);
                     }) &&
         mayRunInTurn(copy, loop, home);
}

/// Whether one loop from the start of `first` to the end of `second` has the
/// iterations of both. `first` ends at a multiple of its step.
static bool continues(CountedLoop first, CountedLoop second) {
  IntegerFacts facts(first);
  LinearIndex start = facts.lowerBoundOf(first),
              stop = facts.upperBoundOf(first),
              restart = facts.lowerBoundOf(second),
              end = facts.upperBoundOf(second);
  return first->getName() == second->getName() && !second.isUnsigned() &&
         first.getInductionVar().getType() ==
             second.getInductionVar().getType() &&
         first.getConstantStep() == second.getConstantStep() &&
         facts.proves((equal(restart, stop) && start <= stop && stop <= end) ||
                      (stop <= start && (equal(restart, start) ||
                                         (end <= restart && end <= start))));
}

/// Makes `loop` run the iterations of the loop after it, if that is a copy.
static bool absorbLoop(CountedLoop loop) {
  Operation *next = loop->getNextNode();
  while (next && next->getNumRegions() == 0 && isMemoryEffectFree(next))
    next = next->getNextNode();
  std::optional<CountedLoop> rest = CountedLoop::match(next);
  Accesses accesses;
  if (!rest || !llvm::equal(loop->getResults(), rest->getInits()) ||
      !llvm::all_of(loop->getResults(), std::mem_fn(&OpResult::hasOneUse)) ||
      failed(collectAccesses(next, accesses)))
    return false;
  Copy copy(loop, rest->getBody(), LinearIndex::of(rest->getInductionVar()));
  for (auto [pattern, own] : llvm::zip(loop.getCarried(), rest->getCarried()))
    copy.assume(pattern, own);
  if (!llvm::equal(loop.getYielded(), rest->getYielded(),
                   [&](Value a, Value b) { return copy.match(a, b); }) ||
      !matchStores(copy, loop, rest->getBody(), storesOf(accesses)) ||
      !continues(loop, *rest))
    return false;
  loop->moveBefore(next);
  setUpperBound(loop, rest->getUpperBound());
  next->replaceAllUsesWith(loop->getResults());
  next->erase();
  return true;
}

/// Whether only `copy` sees the results of `loop`, and its own values but for
/// `results`.
static bool isSelfContained(CountedLoop loop, const Copy &copy,
                            ArrayRef<Value> results) {
  SmallPtrSet<Operation *, 16> own(llvm::from_range, copy.ops.values());
  auto staysInside = [&](Value value) {
    return llvm::is_contained(results, value) ||
           llvm::all_of(value.getUsers(), [&](Operation *user) {
             return own.contains(user->hasTrait<OpTrait::IsTerminator>()
                                     ? user->getParentOp()
                                     : user);
           });
  };
  return llvm::all_of(loop->getResults(), staysInside) &&
         llvm::all_of(own, [&](Operation *op) {
           return op->getNumOperands() + op->getNumRegions() == 0 ||
                  llvm::all_of(op->getResults(), staysInside);
         });
}

/// Makes `loop`, whose end is a constant, run one more iteration if the ops
/// after it are a copy. A short remainder has no loop of its own.
static bool absorbIteration(CountedLoop loop) {
  OpFoldResult bound = loop.getUpperBound().getSingle();
  std::optional<int64_t> end =
      bound ? getConstantIntValue(bound) : std::nullopt;
  Accesses pattern, accesses;
  if (!end || !llvm::isInt<31>(*end) || !loop.alwaysRuns() ||
      failed(collectAccesses(loop, pattern)))
    return false;
  Block *home = loop->getBlock();
  Copy copy(loop, home, *end);
  for (auto [carried, result] :
       llvm::zip(loop.getCarried(), loop->getResults()))
    copy.assume(carried, result);

  // The copy ends with the op that gives it all its stores and results.
  SmallVector<Value> results(loop->getNumResults());
  Operation *last = loop;
  for (int64_t count = 0;
       storesOf(accesses).size() < storesOf(pattern).size() ||
       llvm::is_contained(results, Value());) {
    last = last->getNextNode();
    if (!last || ++count > mostOps || failed(collectAccesses(last, accesses)))
      return false;
    for (auto [yielded, result] : llvm::zip(loop.getYielded(), results))
      for (Value own : last->getResults())
        if (!result && copy.match(yielded, own))
          result = own;
  }
  auto isInCopy = [&](const ScalarAccess &access) {
    return llvm::is_contained(copy.ops.values(), access.op);
  };
  auto follows = [&](Operation *op) {
    return !ScalarAccess::match(op) ||
           llvm::is_contained(
               llvm::map_range(accesses, std::mem_fn(&ScalarAccess::op)), op);
  };
  if (last == loop || !matchStores(copy, loop, home, storesOf(accesses)) ||
      !llvm::all_of(accesses, isInCopy) ||
      !llvm::all_of(copy.ops.values(), follows) ||
      !isSelfContained(loop, copy, results))
    return false;

  OpBuilder builder(loop);
  int64_t later = *end + *loop.getConstantStep();
  Type type = loop.getInductionVar().getType();
  if (!llvm::isIntN(widthOf(type), later))
    return false;
  if (auto affine = dyn_cast<AffineForOp>(loop.getOperation()))
    affine.setConstantUpperBound(later);
  else
    cast<scf::ForOp>(loop.getOperation())
        .setUpperBound(arith::ConstantOp::create(
            builder, loop->getLoc(), builder.getIntegerAttr(type, later)));
  for (auto [own, result] : llvm::zip(results, loop->getResults()))
    own.replaceAllUsesWith(result);
  Operation *stop = last->getNextNode();
  for (Operation *store : storesOf(accesses))
    store->erase();
  if (loop->getNextNode() != stop)
    eraseDead(loop->getNextNode(), stop->getPrevNode());
  return true;
}

void nests::reroll(Block &block) {
  for (Operation &op : block)
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        reroll(inner);
  for (Operation &op : block)
    if (std::optional<CountedLoop> loop = CountedLoop::match(&op);
        loop && isNest(&op) && rollUp(*loop) && !absorbLoop(*loop))
      while (absorbIteration(*loop)) {
      }
}
