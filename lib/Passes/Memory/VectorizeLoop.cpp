//===- VectorizeLoop.cpp - Several iterations at once ---------------------===//
//
//   for i in a..b: B(i)  ->  for i in a..m by n: B(i .. i + n)
//                            for i in m..b:      B(i)
//
//===----------------------------------------------------------------------===//

#include "ToScf.h"
#include "Vectorization.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Dependences.h"
#include "refold/Analysis/IntegerFacts.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace refold;
using namespace refold::memory;

constexpr size_t maxAccesses = 128;

namespace {
/// How a value differs between the iterations of one vector.
enum class Lanes {
  Uniform,
  /// All its lanes can be computed at once.
  Parallel,
  /// It depends on a carried value, so its lanes are computed in order.
  Serial
};

struct Plan {
  Lanes lanesOf(Value value) const {
    return kinds.lookup_or(value, Lanes::Uniform);
  }
  Lanes lanesOf(ValueRange values) const {
    Lanes most = Lanes::Uniform;
    for (Value value : values)
      most = std::max(most, lanesOf(value));
    return most;
  }

  DenseMap<Value, Lanes> kinds;
  /// The op that updates each carried value, where lanes may each do a share.
  SmallVector<Operation *> reductions;
  SmallVector<LoadOrStore> accesses;
  /// Of the widest element that is accessed by vectors.
  int64_t elementBytes = 0;
  /// Whether vectors do more than feed a serial chain.
  bool gains = false;
};
} // namespace

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

/// Floats are left out, as they would be reordered.
static Operation *matchReduction(Value carried, Value yielded) {
  Operation *op = yielded.getDefiningOp();
  return op && carried.getType().isInteger() && carried.hasOneUse() &&
                 yielded.hasOneUse() && *carried.user_begin() == op &&
                 linalg::getCombinerOpKind(op)
             ? op
             : nullptr;
}

static bool isContiguous(const LoadOrStore &access, Value counter,
                         const Plan &plan) {
  if (!hasContiguousRows(access) ||
      plan.lanesOf(access.buffer) != Lanes::Uniform)
    return false;
  SmallVector<LinearIndex, 2> indices = *getIndices(access.op);
  return llvm::all_of(indices, [&](const LinearIndex &index) {
    return index.getSlope(counter, [&](Value part) {
      return plan.lanesOf(part) != Lanes::Uniform;
    }) == (&index == &indices.back() ? 1 : 0);
  });
}

static bool isScalar(Type type) { return type.isIntOrIndexOrFloat(); }

static LogicalResult planOp(Operation *op, Value counter, Plan &plan) {
  Lanes lanes = plan.lanesOf(op->getOperands());
  if (std::optional<LoadOrStore> access = LoadOrStore::match(op)) {
    plan.accesses.push_back(*access);
    if (lanes == Lanes::Uniform && !access->isStore)
      return success();
    if (lanes == Lanes::Serial || !isContiguous(*access, counter, plan))
      return failure();
    plan.elementBytes =
        std::max(plan.elementBytes, getSizeInBytes(access->value.getType()));
    plan.gains |= access->isStore;
  } else {
    Effects effects(op);
    if (op->getNumRegions() || effects.isOrdered || effects.allocates ||
        !effects.accesses.empty())
      return failure();
    if (lanes == Lanes::Uniform)
      return success();
    // An affine op becomes arithmetic before anything is built.
    if (!isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp>(
            op) &&
        !op->hasTrait<OpTrait::Vectorizable>())
      return failure();
    if (!llvm::all_of(op->getOperandTypes(), isScalar) ||
        !llvm::all_of(op->getResultTypes(), isScalar))
      return failure();
    if (llvm::is_contained(plan.reductions, op)) {
      if (lanes == Lanes::Serial)
        return failure();
      plan.gains = true;
    }
    plan.gains |= lanes == Lanes::Parallel &&
                  llvm::any_of(op->getResultTypes(), llvm::IsaPred<FloatType>);
  }
  for (Value result : op->getResults())
    plan.kinds[result] = lanes;
  return success();
}

static FailureOr<Plan> planLoop(CountedLoop loop) {
  Type type = loop.getInductionVar().getType();
  if (loop.getConstantStep() != 1 || loop.isUnsigned() || widthOf(type) < 16)
    return failure();
  Plan plan;
  plan.kinds[loop.getInductionVar()] = Lanes::Parallel;
  for (auto [carried, yielded] :
       llvm::zip(loop.getCarried(), loop.getYielded())) {
    if (!isScalar(carried.getType()))
      return failure();
    plan.reductions.push_back(matchReduction(carried, yielded));
    plan.kinds[carried] =
        plan.reductions.back() ? Lanes::Parallel : Lanes::Serial;
  }
  for (Operation &op : loop.getBody()->without_terminator())
    if (failed(planOp(&op, loop.getInductionVar(), plan)))
      return failure();
  if (!plan.gains || !plan.elementBytes || plan.accesses.size() > maxAccesses)
    return failure();
  return plan;
}

/// A vector runs `first` for all its lanes, and only then `second`. That is
/// wrong where `second` reaches an element in an earlier iteration. Returns the
/// least such distance.
static int64_t findBackwardDistance(CountedLoop loop, const Plan &plan,
                                    const LoadOrStore &first,
                                    const LoadOrStore &second) {
  auto steps = [&](const LoadOrStore &access) {
    return plan.lanesOf(access.op->getOperands()) != Lanes::Uniform;
  };
  if (steps(first) && steps(second) &&
      isSameView(first.buffer, second.buffer) &&
      first.getBufferType().getLayout().isIdentity()) {
    auto a = *getIndices(first.op), b = *getIndices(second.op);
    std::optional<int64_t> gap = (b.back() - a.back()).getConstant();
    if (gap && ArrayRef(a).drop_back() == ArrayRef(b).drop_back())
      return *gap > 0 ? *gap : INT64_MAX;
  }
  return findDirections(loop, first.getAccess(), second.getAccess()).later
             ? 1
             : INT64_MAX;
}

static int64_t chooseLanes(CountedLoop loop, const Plan &plan,
                           int64_t vectorBytes) {
  int64_t lanes = vectorBytes / plan.elementBytes;
  for (auto [i, second] : llvm::enumerate(plan.accesses))
    for (const LoadOrStore &first : ArrayRef(plan.accesses).take_front(i))
      if (lanes > 1 && (first.isStore || second.isStore))
        lanes =
            std::min(lanes, findBackwardDistance(loop, plan, first, second));
  lanes = llvm::bit_floor(uint64_t(lanes));
  if (std::optional<int64_t> trips = loop.getTripCount())
    return llvm::bit_floor(uint64_t(std::clamp<int64_t>(*trips, 0, lanes)));
  // The tail of a vector loop is too short for another.
  IntegerFacts facts(loop);
  return facts.proves(facts.upperBoundOf(loop) - facts.lowerBoundOf(loop) <
                      lanes)
             ? 1
             : lanes;
}

//===----------------------------------------------------------------------===//
// Building
//===----------------------------------------------------------------------===//

namespace {
class VectorLoopBuilder {
public:
  VectorLoopBuilder(scf::ForOp loop, const Plan &plan, int64_t lanes)
      : loop(loop), plan(plan), lanes(lanes), builder(loop.getLoc(), loop),
        scalars(lanes) {}

  /// Leaves the old loop as the tail.
  void build() {
    Value lower = loop.getLowerBound(), width = constant(lanes);
    Value upper =
        builder.createOrFold<arith::MaxSIOp>(loop.getUpperBound(), lower);
    Value middle = builder.createOrFold<arith::SubIOp>(
        upper, builder.createOrFold<arith::RemUIOp>(
                   builder.createOrFold<arith::SubIOp>(upper, lower), width));
    SmallVector<Value> inits = loop.getInitArgs();
    for (auto [init, reduction] : llvm::zip(inits, plan.reductions))
      if (reduction)
        init = broadcast(arith::ConstantOp::create(
            builder, *arith::getNeutralElement(reduction)));

    auto wide =
        scf::ForOp::create(builder, lower, middle, width, inits,
                           [](OpBuilder &, Location, Value, ValueRange) {});
    builder.setInsertionPointToStart(wide.getBody());
    buildBody(wide);

    builder.setInsertionPoint(loop);
    SmallVector<Value> results = wide.getResults();
    for (auto [result, init, reduction] :
         llvm::zip(results, loop.getInitArgs(), plan.reductions))
      if (reduction)
        result = vector::ReductionOp::create(
            builder, *linalg::getCombinerOpKind(reduction), result, init);
    std::optional<int64_t> trips = CountedLoop::match(loop)->getTripCount();
    if (trips && *trips % lanes == 0) {
      loop->replaceAllUsesWith(results);
      return loop->erase();
    }
    loop.setLowerBound(middle);
    loop.getInitArgsMutable().assign(results);
  }

private:
  Value constant(int64_t value) {
    return arith::ConstantOp::create(
        builder,
        builder.getIntegerAttr(loop.getInductionVar().getType(), value));
  }

  Value broadcast(Value scalar) {
    return vector::BroadcastOp::create(
        builder, VectorType::get(lanes, scalar.getType()), scalar);
  }

  Value getLane(Value value, int64_t lane) {
    if (plan.lanesOf(value) == Lanes::Uniform)
      return scalars[0].lookupOrDefault(value);
    if (!scalars[lane].contains(value))
      scalars[lane].map(value, vector::ExtractOp::create(
                                   builder, vectors.lookup(value), lane));
    return scalars[lane].lookup(value);
  }

  Value getVector(Value value) {
    if (!vectors.contains(value))
      vectors.map(value, broadcast(getLane(value, 0)));
    return vectors.lookup(value);
  }

  void cloneForLane(Operation &op, int64_t lane) {
    for (Value operand : op.getOperands())
      scalars[lane].map(operand, getLane(operand, lane));
    builder.clone(op, scalars[lane]);
  }

  void buildParallel(Operation &op) {
    auto firstOf = [&](ValueRange indices) {
      return llvm::map_to_vector(indices,
                                 [&](Value i) { return getLane(i, 0); });
    };
    if (auto load = dyn_cast<memref::LoadOp>(op))
      return vectors.map(load.getResult(),
                         createVectorLoad(builder, lanes,
                                          getLane(load.getMemRef(), 0),
                                          firstOf(load.getIndices())));
    if (auto store = dyn_cast<memref::StoreOp>(op))
      return createVectorStore(builder, getVector(store.getValue()),
                               getLane(store.getMemRef(), 0),
                               firstOf(store.getIndices()));
    // Addresses need the first lane as a scalar.
    cloneForLane(op, 0);
    for (Value operand : op.getOperands())
      getVector(operand);
    Operation *wide = builder.clone(op, vectors);
    for (Value result : wide->getResults())
      result.setType(VectorType::get(lanes, result.getType()));
    // A partial sum may overflow where no sum of the source does.
    if (llvm::is_contained(plan.reductions, &op))
      TypeSwitch<Operation *>(wide).Case<arith::AddIOp, arith::MulIOp>(
          [](auto sum) { sum.setOverflowFlags({}); });
  }

  /// Runs the ops that depend on carried values, one iteration at a time.
  void buildSerial(MutableArrayRef<Value> state) {
    for (int64_t lane : llvm::seq(lanes)) {
      for (auto [carried, value] : llvm::zip(loop.getRegionIterArgs(), state))
        if (plan.lanesOf(carried) == Lanes::Serial)
          scalars[lane].map(carried, value);
      for (Operation &op : loop.getBody()->without_terminator())
        if (plan.lanesOf(op.getOperands()) == Lanes::Serial)
          cloneForLane(op, lane);
      for (auto [yielded, value, reduction] :
           llvm::zip(loop.getYieldedValues(), state, plan.reductions))
        if (!reduction)
          value = getLane(yielded, lane);
    }
  }

  void buildBody(scf::ForOp wide) {
    Value counter = loop.getInductionVar();
    Type type = counter.getType();
    SmallVector<Attribute> ramp;
    for (int64_t lane : llvm::seq(lanes))
      ramp.push_back(builder.getIntegerAttr(type, lane));
    Value offsets = arith::ConstantOp::create(
        builder, DenseElementsAttr::get(VectorType::get(lanes, type), ramp));
    scalars[0].map(counter, wide.getInductionVar());
    vectors.map(counter,
                arith::AddIOp::create(
                    builder, broadcast(wide.getInductionVar()), offsets));
    vectors.map(loop.getRegionIterArgs(), wide.getRegionIterArgs());

    for (Operation &op : loop.getBody()->without_terminator()) {
      Lanes kind = plan.lanesOf(op.getOperands());
      if (kind == Lanes::Uniform)
        cloneForLane(op, 0);
      else if (kind == Lanes::Parallel)
        buildParallel(op);
    }
    auto state = llvm::to_vector_of<Value>(wide.getRegionIterArgs());
    buildSerial(state);
    for (auto [value, reduction] : llvm::zip(state, plan.reductions))
      if (reduction)
        value = vectors.lookup(reduction->getResult(0));
    scf::YieldOp::create(builder, state);

    for (Operation &op :
         llvm::make_early_inc_range(llvm::reverse(*wide.getBody())))
      if (op.use_empty() && isRemovable(&op))
        op.erase();
  }

  scf::ForOp loop;
  const Plan &plan;
  int64_t lanes;
  ImplicitLocOpBuilder builder;
  IRMapping vectors;
  /// For each lane.
  std::vector<IRMapping> scalars;
};
} // namespace

LogicalResult refold::memory::vectorizeLoop(CountedLoop loop,
                                            int64_t vectorBytes) {
  FailureOr<Plan> plan = planLoop(loop);
  int64_t lanes = succeeded(plan) ? chooseLanes(loop, *plan, vectorBytes) : 1;
  if (lanes < 2)
    return success();
  scf::ForOp converted = convertToScf(loop);
  if (!converted)
    return failure();
  // Conversion has replaced the ops that the plan names.
  plan = planLoop(*CountedLoop::match(converted));
  if (succeeded(plan))
    VectorLoopBuilder(converted, *plan, lanes).build();
  return success();
}
