//===- IntegerFacts.cpp - What is known of a program's integers -----------===//

#include "refold/Analysis/IntegerFacts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Regions.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace refold;

/// The ops that one value may be traced through.
static constexpr unsigned maxExplained = 32;

static Condition fits(const LinearIndex &value, Type type) {
  unsigned width = widthOf(type);
  return value >= llvm::minIntN(width) && value <= llvm::maxIntN(width);
}

/// Integers of up to 64 bits, and vectors of them.
static bool isModelled(Type type) {
  unsigned width = isa<TensorType, BaseMemRefType>(type) ? 0 : widthOf(type);
  return width > 0 && width <= 64;
}

static bool isModelled(Operation *op) {
  auto is = [](Type type) { return isModelled(type); };
  return op->getNumResults() == 1 && is(op->getResult(0).getType()) &&
         llvm::all_of(op->getOperandTypes(), is);
}

static Condition isLess(const LinearIndex &a, const LinearIndex &b,
                        bool isUnsigned) {
  if (!isUnsigned)
    return a < b;
  return (a < b && (a >= 0 || b < 0)) || (a >= 0 && b < 0);
}

bool IntegerFacts::mayHold(const Condition &condition) const {
  return isSatisfiable(unknowns, facts, condition);
}

bool IntegerFacts::mayExplain() {
  if (depth == 0)
    explained = 0;
  return ++explained <= maxExplained;
}

void IntegerFacts::assumeReached(Operation *op) {
  for (Operation *parent = op->getParentOp();
       parent && !parent->mightHaveTrait<OpTrait::IsIsolatedFromAbove>();
       op = parent, parent = op->getParentOp()) {
    auto assumeInArm = [&](const Condition &condition) {
      assume(op->getParentRegion()->getRegionNumber() ? !condition : condition);
    };
    if (auto branch = dyn_cast<scf::IfOp>(parent))
      assumeInArm(truthOf(branch.getCondition()));
    else if (auto branch = dyn_cast<affine::AffineIfOp>(parent))
      assumeInArm(truthOf(branch.getIntegerSet(), branch.getOperands()));
    else if (std::optional<CountedLoop> loop = CountedLoop::match(parent))
      valueOf(loop->getInductionVar());
  }
}

void IntegerFacts::forgetInside(Operation *loop) {
  for (Value value : llvm::to_vector(values.keys()))
    if (isDefinedInside(value, loop))
      values.erase(value);
  for (std::pair<Value, unsigned> key : llvm::to_vector(extents.keys()))
    if (isDefinedInside(key.first, loop))
      extents.erase(key);
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

LinearIndex IntegerFacts::fresh(Type type) {
  LinearIndex value = fresh();
  if (isModelled(type) &&
      (indicesMayWrap || !getElementTypeOrSelf(type).isIndex()))
    assume(fits(value, type));
  return value;
}

LinearIndex IntegerFacts::anyBelow(const LinearIndex &end) {
  if (end.getConstant() == 1)
    return 0;
  LinearIndex value = fresh();
  assume(value >= 0 && value < end);
  return value;
}

/// What is left of `exact` in a value of `type`.
LinearIndex IntegerFacts::wrap(const LinearIndex &exact, Type type) {
  auto isLarge = [](const llvm::DynamicAPInt &n) {
    return abs(n) > int64_t(UINT32_MAX);
  };
  indicesMayWrap |= isLarge(exact.constant);
  for (const LinearIndex::Term &term : exact.terms)
    indicesMayWrap |= isLarge(term.factor);
  if (getElementTypeOrSelf(type).isIndex() && !indicesMayWrap)
    return exact;
  std::optional<int64_t> constant = exact.getConstant();
  if (constant)
    return llvm::SignExtend64(*constant, widthOf(type));
  LinearIndex value = fresh(type);
  assume(equal(value, exact) || !fits(exact, type));
  return value;
}

LinearIndex IntegerFacts::floorDivide(const LinearIndex &dividend,
                                      int64_t divisor) {
  if (std::optional<int64_t> constant = dividend.getConstant())
    return llvm::divideFloorSigned(*constant, divisor);
  LinearIndex quotient = fresh(), rest = dividend - quotient * divisor;
  assume(rest >= 0 && rest < divisor);
  return quotient;
}

LinearIndex IntegerFacts::extreme(ArrayRef<LinearIndex> candidates,
                                  bool isLeast) {
  if (candidates.size() == 1)
    return candidates.front();
  LinearIndex value = fresh();
  Condition isOneOfThem = Condition::never();
  for (const LinearIndex &candidate : candidates) {
    assume(isLeast ? value <= candidate : value >= candidate);
    isOneOfThem = std::move(isOneOfThem) ||
                  (isLeast ? value >= candidate : value <= candidate);
  }
  assume(std::move(isOneOfThem));
  return value;
}

/// Of a product of unknowns we know only that `x * n` grows by at least `n`
/// with each step of `x`. That tells the rows of a flattened array apart.
LinearIndex IntegerFacts::multiply(const LinearIndex &a, const LinearIndex &b) {
  if (std::optional<LinearIndex> product = a.times(b))
    return *product;
  LinearIndex result = fresh();
  for (const Product &product : {Product{a, b, result}, {b, a, result}}) {
    const auto &[x, n, p] = product;
    for (const auto &[y, m, q] : products)
      if (n == m)
        assume((equal(x, y) && equal(p, q)) || (x > y && p >= q + n) ||
               (x < y && q >= p + n) || (n < 0 && !equal(x, y)));
  }
  products.push_back({a, b, result});
  products.push_back({b, a, result});
  return result;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

/// A product, a quotient or a remainder.
LinearIndex IntegerFacts::apply(AffineExprKind kind, const LinearIndex &a,
                                const LinearIndex &b) {
  if (kind == AffineExprKind::Mul)
    return multiply(a, b);
  int64_t divisor = b.getConstant().value_or(0);
  if (divisor <= 0)
    return fresh();
  if (kind == AffineExprKind::CeilDiv)
    return floorDivide(a + (divisor - 1), divisor);
  LinearIndex quotient = floorDivide(a, divisor);
  return kind == AffineExprKind::Mod ? a - quotient * divisor : quotient;
}

SmallVector<LinearIndex> IntegerFacts::valuesOf(AffineMap map,
                                                ValueRange operands) {
  auto readPart = [&](AffineExpr part, ArrayRef<LinearIndex> sides) {
    return sides.empty() ? valueOf(operandOf(part, map, operands))
                         : apply(part.getKind(), sides[0], sides[1]);
  };
  SmallVector<LinearIndex> results;
  for (AffineExpr expr : map.getResults())
    results.push_back(wrap(LinearIndex::of(expr, readPart),
                           IndexType::get(map.getContext())));
  return results;
}

LinearIndex IntegerFacts::valueOf(Attribute constant, Type type) {
  if (!isModelled(type))
    return fresh();
  if (auto integer = dyn_cast<IntegerAttr>(constant))
    return wrap(integer.getValue().getSExtValue(), type);
  auto lanes = dyn_cast<DenseIntElementsAttr>(constant);
  if (!lanes || lanes.empty())
    return fresh(type);
  int64_t least = INT64_MAX, most = INT64_MIN;
  for (const APInt &lane : lanes) {
    least = std::min(least, lane.getSExtValue());
    most = std::max(most, lane.getSExtValue());
  }
  LinearIndex first = wrap(least, type);
  return first + anyBelow(wrap(most, type) - first + 1);
}

LinearIndex IntegerFacts::valueOf(OpFoldResult operand) {
  auto value = dyn_cast<Value>(operand);
  if (!value) {
    auto constant = cast<IntegerAttr>(cast<Attribute>(operand));
    return valueOf(constant, constant.getType());
  }
  if (auto known = values.find(value); known != values.end())
    return known->second;

  std::optional<LinearIndex> sum;
  if (Attribute constant; matchPattern(value, m_Constant(&constant))) {
    sum = valueOf(constant, value.getType());
  } else if (isModelled(value.getType()) && mayExplain()) {
    llvm::SaveAndRestore deeper(depth, depth + 1);
    Operation *op = value.getDefiningOp();
    sum = op ? explain(op) : explain(cast<BlockArgument>(value));
  }
  if (!sum)
    sum = fresh(value.getType());
  return values[value] = *sum;
}

LinearIndex IntegerFacts::extentOf(Value shaped, unsigned axis) {
  auto type = cast<ShapedType>(shaped.getType());
  if (!type.isDynamicDim(axis))
    return type.getDimSize(axis);
  if (auto known = extents.find({shaped, axis}); known != extents.end())
    return known->second;

  Operation *op = shaped.getDefiningOp();
  auto view = dyn_cast_if_present<memref::SubViewOp>(op);
  auto conversion = dyn_cast_if_present<memref::CastOp>(op);
  LinearIndex extent;
  if (isa_and_nonnull<memref::AllocOp, memref::AllocaOp>(op))
    extent = valueOf(op->getOperand(type.getDynamicDimIndex(axis)));
  else if (view && view.getSourceType().getRank() == type.getRank())
    extent = valueOf(view.getMixedSizes()[axis]);
  else if (conversion && isa<MemRefType>(conversion.getSource().getType()))
    extent = extentOf(conversion.getSource(), axis);
  else
    assume((extent = fresh()) >= 0);
  return extents[{shaped, axis}] = extent;
}

LinearIndex IntegerFacts::lowerBoundOf(CountedLoop loop) {
  auto [map, operands] = loop.getLowerBound();
  return extreme(valuesOf(map, operands), /*isLeast=*/false);
}

LinearIndex IntegerFacts::upperBoundOf(CountedLoop loop) {
  auto [map, operands] = loop.getUpperBound();
  return extreme(valuesOf(map, operands), /*isLeast=*/true);
}

Condition IntegerFacts::runs(CountedLoop loop) {
  LinearIndex lower = lowerBoundOf(loop);
  return isLess(lower, upperBoundOf(loop), loop.isUnsigned());
}

/// Induction variables, and the ids and sizes of a launch.
std::optional<LinearIndex> IntegerFacts::explain(BlockArgument argument) {
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned number = argument.getArgNumber();
  if (!argument.getOwner()->isEntryBlock())
    return std::nullopt;

  if (std::optional<CountedLoop> loop = CountedLoop::match(owner)) {
    if (argument != loop->getInductionVar())
      return std::nullopt;
    LinearIndex lower = lowerBoundOf(*loop), upper = upperBoundOf(*loop);
    if (loop->isUnsigned()) {
      LinearIndex index = fresh(argument.getType());
      assume(!isLess(index, lower, true) && isLess(index, upper, true));
      return index;
    }
    LinearIndex steps = fresh();
    LinearIndex index = lower + steps * loop->getConstantStep().value_or(1);
    assume(steps >= 0 && index < upper);
    return index;
  }

  if (isa<scf::ParallelOp, scf::ForallOp>(owner)) {
    auto loop = cast<LoopLikeOpInterface>(owner);
    SmallVector<OpFoldResult> lowers = *loop.getLoopLowerBounds();
    if (number >= lowers.size())
      return std::nullopt;
    LinearIndex lower = valueOf(lowers[number]);
    return lower +
           anyBelow(valueOf((*loop.getLoopUpperBounds())[number]) - lower);
  }

  // The arguments are the ids of the block and of the thread, then the sizes of
  // the grid and of the block.
  auto launch = dyn_cast<gpu::LaunchOp>(owner);
  if (!launch || number >= 12)
    return std::nullopt;
  gpu::KernelDim3 sizes = number % 6 < 3 ? launch.getGridSizeOperandValues()
                                         : launch.getBlockSizeOperandValues();
  LinearIndex size = valueOf(std::array{sizes.x, sizes.y, sizes.z}[number % 3]);
  return number < 6 ? anyBelow(size) : size;
}

/// Division and remainder by a positive constant, in all their spellings.
std::optional<LinearIndex> IntegerFacts::explainDivision(Operation *op) {
  Type type = op->getResult(0).getType();
  std::optional<int64_t> constant = valueOf(op->getOperand(1)).getConstant();
  if (!constant)
    return std::nullopt;
  int64_t divisor = *constant;
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op))
    divisor = uint64_t(divisor) < widthOf(type) - 1 ? int64_t(1) << divisor : 0;
  if (isa<arith::AndIOp>(op)) {
    uint64_t mask = divisor;
    if (divisor >= 0 && !llvm::isMask_64(mask))
      return anyBelow(LinearIndex(divisor) + 1);
    uint64_t power = divisor < 0 ? -mask : mask + 1;
    divisor = llvm::isPowerOf2_64(power) ? power : 0;
  }
  if (divisor <= 0)
    return std::nullopt;

  LinearIndex x = valueOf(op->getOperand(0));
  if (isa<arith::CeilDivSIOp>(op))
    return floorDivide(x + (divisor - 1), divisor);
  if (isa<arith::FloorDivSIOp, arith::ShRSIOp>(op))
    return floorDivide(x, divisor);
  if (isa<arith::AndIOp>(op)) {
    LinearIndex multiple = floorDivide(x, divisor) * divisor;
    return *constant < 0 ? multiple : x - multiple;
  }

  LinearIndex quotient = fresh(), rest = x - quotient * divisor;
  if (isa<arith::DivSIOp, arith::RemSIOp>(op)) {
    assume(rest > -divisor && rest < divisor);
    assume((x >= 0 && rest >= 0) || (x < 0 && rest <= 0));
    return isa<arith::DivSIOp>(op) ? quotient : rest;
  }
  if (isa<arith::RemUIOp>(op)) {
    LinearIndex remainder = anyBelow(divisor);
    assume(equal(remainder, rest) || x < 0);
    return remainder;
  }
  assume((rest >= 0 && rest < divisor) || x < 0);
  return quotient;
}

std::optional<LinearIndex> IntegerFacts::explain(Operation *op) {
  if (auto dim = dyn_cast<ShapedDimOpInterface>(op)) {
    auto type = cast<ShapedType>(dim.getShapedValue().getType());
    std::optional<int64_t> axis = getConstantIntValue(dim.getDimension());
    if (!axis || !type.hasRank() || *axis < 0 || *axis >= type.getRank())
      return std::nullopt;
    return extentOf(dim.getShapedValue(), *axis);
  }
  if (!isModelled(op))
    return std::nullopt;

  Type type = op->getResult(0).getType();
  auto operand = [&](unsigned number) {
    return valueOf(op->getOperand(number));
  };
  auto wrapped = [&](const LinearIndex &exact) {
    auto flags = dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op);
    return flags && flags.hasNoSignedWrap() ? exact : wrap(exact, type);
  };
  auto choose = [&](const Condition &condition, const LinearIndex &a,
                    const LinearIndex &b) {
    LinearIndex value = fresh();
    assume((condition && equal(value, a)) || (!condition && equal(value, b)));
    return value;
  };
  using namespace arith;
  using Result = std::optional<LinearIndex>;
  return TypeSwitch<Operation *, Result>(op)
      .Case([&](AddIOp) { return wrapped(operand(0) + operand(1)); })
      .Case([&](SubIOp) { return wrapped(operand(0) - operand(1)); })
      .Case([&](MulIOp) { return wrapped(multiply(operand(0), operand(1))); })
      .Case([&](ShLIOp) -> Result {
        uint64_t shift = operand(1).getConstant().value_or(-1);
        if (shift >= widthOf(type) - 1)
          return std::nullopt;
        return wrapped(operand(0) * (int64_t(1) << shift));
      })
      .Case<DivSIOp, DivUIOp, RemSIOp, RemUIOp, FloorDivSIOp, CeilDivSIOp,
            ShRSIOp, ShRUIOp, AndIOp>([&](auto) { return explainDivision(op); })
      .Case<MinSIOp, MaxSIOp>([&](auto) {
        return extreme({operand(0), operand(1)}, isa<MinSIOp>(op));
      })
      .Case<MinUIOp, MaxUIOp>([&](auto) {
        LinearIndex a = operand(0), b = operand(1);
        Condition less = isLess(a, b, /*isUnsigned=*/true);
        return isa<MinUIOp>(op) ? choose(less, a, b) : choose(less, b, a);
      })
      .Case([&](SelectOp select) {
        return choose(truthOf(select.getCondition()), operand(1), operand(2));
      })
      .Case<IndexCastOp, IndexCastUIOp, ExtSIOp, ExtUIOp, TruncIOp>([&](auto) {
        unsigned from = widthOf(op->getOperand(0).getType());
        LinearIndex x = operand(0);
        if (from > widthOf(type))
          return wrapped(x);
        if (from == widthOf(type) || isa<IndexCastOp, ExtSIOp>(op))
          return x;
        return choose(x >= 0, x, x + llvm::maxUIntN(from) + 1);
      })
      .Case([&](affine::AffineApplyOp apply) {
        return valuesOf(apply.getMap(), op->getOperands()).front();
      })
      .Case<affine::AffineMinOp, affine::AffineMaxOp>([&](auto bound) {
        return extreme(valuesOf(bound.getMap(), op->getOperands()),
                       isa<affine::AffineMinOp>(op));
      })
      .Case([&](vector::BroadcastOp broadcast) -> Result {
        if (isa<VectorType>(broadcast.getSourceType()))
          return std::nullopt;
        return operand(0);
      })
      .Case([&](vector::StepOp step) -> Result {
        if (step.getType().isScalable())
          return std::nullopt;
        return anyBelow(step.getType().getNumElements());
      })
      .Default([&](auto) -> Result {
        // Such as a thread's id.
        if (op->getNumOperands() != 0)
          return std::nullopt;
        Bounds bounds = LinearIndex::of(op->getResult(0)).getBounds();
        LinearIndex value = fresh();
        assume(value >= bounds.min && value <= bounds.max);
        return value;
      });
}

//===----------------------------------------------------------------------===//
// Conditions
//===----------------------------------------------------------------------===//

Condition IntegerFacts::truthOf(IntegerSet set, ValueRange operands) {
  auto map = AffineMap::get(set.getNumDims(), set.getNumSymbols(),
                            set.getConstraints(), set.getContext());
  Condition all = Condition::always();
  for (auto [number, sum] : llvm::enumerate(valuesOf(map, operands)))
    all = std::move(all) && (set.isEq(number) ? equal(sum, 0) : sum >= 0);
  return all;
}

Condition IntegerFacts::truthOf(Value value) {
  Operation *op = value.getDefiningOp();
  if (op && isModelled(op) && mayExplain()) {
    llvm::SaveAndRestore deeper(depth, depth + 1);
    if (std::optional<Condition> condition = explainTruth(op))
      return *condition;
  }
  return valueOf(value) < 0;
}

std::optional<Condition> IntegerFacts::explainTruth(Operation *op) {
  if (isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op)) {
    Condition a = truthOf(op->getOperand(0)), b = truthOf(op->getOperand(1));
    if (isa<arith::XOrIOp>(op))
      return b.kind == Condition::Kind::All && b.parts.empty()
                 ? std::optional(!a)
                 : std::nullopt;
    return isa<arith::AndIOp>(op) ? a && b : a || b;
  }
  auto compare = dyn_cast<arith::CmpIOp>(op);
  if (!compare)
    return std::nullopt;
  LinearIndex a = valueOf(compare.getLhs()), b = valueOf(compare.getRhs());
  using enum arith::CmpIPredicate;
  switch (arith::CmpIPredicate predicate = compare.getPredicate()) {
  case eq:
    return equal(a, b);
  case ne:
    return !equal(a, b);
  case slt:
  case ult:
    return isLess(a, b, predicate == ult);
  case sgt:
  case ugt:
    return isLess(b, a, predicate == ugt);
  case sle:
  case ule:
    return !isLess(b, a, predicate == ule);
  case sge:
  case uge:
    return !isLess(a, b, predicate == uge);
  }
  llvm_unreachable("unknown predicate");
}
