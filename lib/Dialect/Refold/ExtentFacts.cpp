//===- ExtentFacts.cpp - What is known of a dynamic extent ----------------===//

#include "refold/Dialect/Refold/ExtentFacts.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"
#include "mlir/Interfaces/ShapedOpInterfaces.h"

using namespace mlir;
using namespace refold;

constexpr std::array<StringLiteral, 4> keys{"min", "max", "hint", "expect"};

/// Null unless `argument` is one of a function's.
static FunctionOpInterface functionOf(BlockArgument argument) {
  Block *block = argument.getOwner();
  return block->isEntryBlock()
             ? dyn_cast_or_null<FunctionOpInterface>(block->getParentOp())
             : nullptr;
}

static Attribute findAttribute(BlockArgument argument) {
  FunctionOpInterface function = functionOf(argument);
  return function ? function.getArgAttr(argument.getArgNumber(), extentsName)
                  : nullptr;
}

static size_t countExtents(Type type) {
  if (auto shaped = dyn_cast<ShapedType>(type))
    return shaped.hasRank() ? shaped.getRank() : 0;
  return type.isIndex() || type.isSignlessInteger(64);
}

static std::optional<int64_t> asSize(Attribute attribute) {
  auto number = dyn_cast_or_null<IntegerAttr>(attribute);
  if (!number || !number.getType().isSignlessInteger(64) || number.getInt() < 0)
    return std::nullopt;
  return number.getInt();
}

ExtentFacts ExtentFacts::of(BlockArgument argument, unsigned dim) {
  auto all = dyn_cast_or_null<ArrayAttr>(findAttribute(argument));
  auto own = all && dim < all.size() ? dyn_cast<DictionaryAttr>(all[dim])
                                     : DictionaryAttr();
  if (!own)
    return {};
  return {asSize(own.get("min")).value_or(0),
          asSize(own.get("max")).value_or(INT64_MAX), asSize(own.get("hint")),
          asSize(own.get("expect"))};
}

void ExtentFacts::attachTo(BlockArgument argument, unsigned dim) const {
  Builder builder(argument.getContext());
  NamedAttrList own;
  auto add = [&](StringRef key, std::optional<int64_t> size) {
    if (size)
      own.set(key, builder.getI64IntegerAttr(*size));
  };
  add("min", min);
  add("max", max);
  add("hint", hint);
  add("expect", expect);
  SmallVector<Attribute> all;
  if (auto old = dyn_cast_or_null<ArrayAttr>(findAttribute(argument)))
    llvm::append_range(all, old);
  all.resize(countExtents(argument.getType()), builder.getDictionaryAttr({}));
  all[dim] = own.getDictionary(builder.getContext());
  functionOf(argument).setArgAttr(argument.getArgNumber(), extentsName,
                                  builder.getArrayAttr(all));
}

LogicalResult refold::verifyExtentFacts(BlockArgument argument) {
  Attribute given = findAttribute(argument);
  if (!given)
    return success();
  auto complain = [&] {
    return emitError(argument.getLoc())
           << extentsName << " of input " << argument.getArgNumber() << " ";
  };
  auto all = dyn_cast<ArrayAttr>(given);
  size_t count = countExtents(argument.getType());
  if (!all || all.size() != count ||
      !llvm::all_of(all, llvm::IsaPred<DictionaryAttr>))
    return complain() << "must be a list of " << count << " dictionaries";
  for (auto [dim, own] : llvm::enumerate(all.getAsRange<DictionaryAttr>())) {
    for (NamedAttribute entry : own) {
      if (!llvm::is_contained(keys, entry.getName().getValue()))
        return complain() << "has the key " << entry.getName()
                          << "; the keys are min, max, hint and expect";
      if (!asSize(entry.getValue()))
        return complain() << "has " << entry.getValue()
                          << ", which is not a size";
    }
    if (ExtentFacts facts = ExtentFacts::of(argument, dim);
        facts.min > facts.max)
      return complain() << "has a min of " << facts.min << " above its max of "
                        << facts.max;
  }
  return success();
}

/// Tiles and buffers are sized for the greatest value. That is a poor guide in
/// a range such as 2 to 1,000,000.
static std::optional<ConstantIntRanges> rangeOfArgument(Value value,
                                                        unsigned dim) {
  constexpr int64_t shortExtent = 1024, widestRatio = 4;
  while (auto cast = value.getDefiningOp<CastOpInterface>()) {
    if (cast->getNumOperands() != 1)
      return std::nullopt;
    value = cast->getOperand(0);
  }
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return std::nullopt;
  ExtentFacts facts = ExtentFacts::of(argument, dim);
  if (facts.max > shortExtent && facts.max / widestRatio > facts.min)
    return std::nullopt;
  return ConstantIntRanges::fromSigned(APInt(64, facts.min),
                                       APInt(64, facts.max));
}

/// `budget` limits the ops that are visited.
static std::optional<ConstantIntRanges> inferRange(Value value, int &budget) {
  if (countExtents(value.getType()) != 1 || isa<ShapedType>(value.getType()) ||
      --budget < 0)
    return std::nullopt;
  if (isa<BlockArgument>(value))
    return rangeOfArgument(value, 0);
  if (auto op = value.getDefiningOp<ShapedDimOpInterface>()) {
    std::optional<int64_t> dim = getConstantIntValue(op.getDimension());
    return dim ? rangeOfArgument(op.getShapedValue(), *dim) : std::nullopt;
  }
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  if (!op || op->getNumRegions() != 0)
    return std::nullopt;
  SmallVector<IntegerValueRange, 2> operands;
  for (Value operand : op->getOperands()) {
    std::optional<ConstantIntRanges> range = inferRange(operand, budget);
    if (!range)
      return std::nullopt;
    operands.emplace_back(*range);
  }
  // Upstream would let `n & -8` exceed n.
  if (isa<arith::AndIOp>(op) && operands[0].getValue().smin().isNonNegative())
    return ConstantIntRanges::fromSigned(APInt(64, 0),
                                         operands[0].getValue().smax());
  std::optional<ConstantIntRanges> found;
  op.inferResultRangesFromOptional(
      operands, [&](Value result, const IntegerValueRange &range) {
        if (result == value && !range.isUninitialized())
          found = range.getValue();
      });
  return found;
}

std::optional<std::pair<int64_t, int64_t>>
refold::limitsOf(OpFoldResult extent) {
  if (std::optional<int64_t> constant = getConstantIntValue(extent))
    return std::pair(*constant, *constant);
  int budget = 32;
  std::optional<ConstantIntRanges> range =
      inferRange(cast<Value>(extent), budget);
  if (!range || range->smax().sgt(INT32_MAX))
    return std::nullopt;
  return std::pair(std::max<int64_t>(range->smin().getSExtValue(), 0),
                   std::max<int64_t>(range->smax().getSExtValue(), 1));
}
