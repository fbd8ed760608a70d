//===- LoopOps.cpp - refold.loop, refold.accumulate and refold.yield ------===//

#include "Bodies.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "refold/Dialect/Refold/RefoldOps.h"

using namespace refold;

void LoopOp::build(OpBuilder &builder, OperationState &state,
                   ArrayRef<OpFoldResult> extents, ArrayRef<int64_t> steps,
                   bool parallel, ValueRange inits) {
  auto [statics, dynamics] = decomposeMixedValues(extents);
  build(builder, state, inits.getTypes(), statics, dynamics, steps, parallel,
        /*derived=*/false, inits);
  Block &body = state.regions.front()->emplaceBlock();
  SmallVector<Type> indices(2 * steps.size(), builder.getIndexType());
  for (Type type : joinTypes(indices, inits.getTypes()))
    body.addArgument(type, state.location);
}

SmallVector<OpFoldResult> LoopOp::getExtents() {
  return getMixedValues(getStaticExtents(), getDynamicExtents(), getContext());
}

void LoopOp::setExtent(OpFoldResult extent) {
  auto [statics, dynamics] = decomposeMixedValues({extent});
  setStaticExtents(statics);
  getDynamicExtentsMutable().assign(dynamics);
}

OpFoldResult LoopOp::getSize(unsigned dim) {
  int64_t extent = getStaticExtents()[dim], step = getSteps()[dim];
  if (step == 1 || (extent >= 0 && extent % step == 0))
    return getAsIndexOpFoldResult(getContext(), step);
  if (extent >= 0 && extent < step)
    return getAsIndexOpFoldResult(getContext(), extent);
  return getBody()->getArgument(2 * dim + 1);
}

YieldOp LoopOp::getYield() { return cast<YieldOp>(getBody()->getTerminator()); }

std::pair<ValueRange, ValueRange> LoopOp::createMerge(OpBuilder &builder) {
  SmallVector<Type> types = joinTypes(getResultTypes(), getResultTypes());
  ValueRange states =
      builder
          .createBlock(&getMerge(), {}, types,
                       SmallVector<Location>(types.size(), getLoc()))
          ->getArguments();
  return {states.take_front(getNumResults()),
          states.take_back(getNumResults())};
}

AccumulateOp refold::writerOf(LoopOp loop, unsigned number) {
  Value given = loop.getCarried()[number];
  Value yielded = loop.getYield().getValues()[number];
  if (!given.hasOneUse() || !yielded.hasOneUse())
    return nullptr;
  if (auto op = yielded.getDefiningOp<AccumulateOp>())
    return op.getDest() == given ? op : nullptr;
  auto inner = yielded.getDefiningOp<LoopOp>();
  if (!inner)
    return nullptr;
  number = cast<OpResult>(yielded).getResultNumber();
  return inner.getInits()[number] == given ? writerOf(inner, number) : nullptr;
}

ParseResult LoopOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  SmallVector<OpAsmParser::Argument> arguments;
  SmallVector<int64_t> extents, steps;
  SmallVector<Value> dynamicExtents, inits;
  auto index = [&] {
    arguments.emplace_back().type = builder.getIndexType();
    return parser.parseArgument(arguments.back());
  };
  auto dimension = [&]() -> ParseResult {
    return failure(parser.parseLParen() || index() || parser.parseComma() ||
                   index() || parser.parseRParen() || parser.parseEqual() ||
                   parseExtent(parser, extents, dynamicExtents) ||
                   parser.parseKeyword("by") ||
                   parser.parseInteger(steps.emplace_back()));
  };
  auto carried = [&]() -> ParseResult {
    OpAsmParser::Argument &argument = arguments.emplace_back();
    OpAsmParser::UnresolvedOperand init;
    return failure(parser.parseArgument(argument) || parser.parseEqual() ||
                   parser.parseOperand(init) ||
                   parser.parseColonType(argument.type) ||
                   parser.resolveOperand(init, argument.type, inits));
  };

  auto &properties = state.getOrAddProperties<Properties>();
  if (!parser.parseOptionalKeyword("parallel"))
    properties.parallel = builder.getUnitAttr();
  if (parser.parseCommaSeparatedList(dimension) ||
      (!parser.parseOptionalKeyword("carry") &&
       parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, carried)) ||
      parser.parseRegion(*state.addRegion(), arguments) ||
      parseBody(parser, "merge", *state.addRegion()) ||
      parseAttributes(parser, state))
    return failure();
  properties.static_extents = builder.getDenseI64ArrayAttr(extents);
  properties.steps = builder.getDenseI64ArrayAttr(steps);
  properties.operandSegmentSizes = {int32_t(dynamicExtents.size()),
                                    int32_t(inits.size())};
  state.addOperands(dynamicExtents);
  state.addOperands(inits);
  state.addTypes(ValueRange(inits).getTypes());
  return success();
}

void LoopOp::print(OpAsmPrinter &printer) {
  printer << (getParallel() ? " parallel " : " ");
  llvm::interleaveComma(llvm::seq(getRank()), printer, [&](unsigned dim) {
    printer << '(' << getBody()->getArguments().slice(2 * dim, 2) << ") = ";
    printExtent(printer, getExtents()[dim]);
    printer << " by " << getSteps()[dim];
  });
  if (!getInits().empty()) {
    printer << " carry(";
    llvm::interleaveComma(llvm::enumerate(getInits()), printer, [&](auto init) {
      printer << getCarried()[init.index()] << " = " << init.value() << " : "
              << init.value().getType();
    });
    printer << ')';
  }
  printer << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
  printBody(printer, "merge", getMerge());
  printer.printOptionalAttrDict(
      (*this)->getAttrs(),
      {"static_extents", "steps", "parallel", "operandSegmentSizes"});
}

void LoopOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  for (auto [number, argument] : llvm::enumerate(region.getArguments()))
    setName(argument, !argument.getType().isIndex() ? "state"
                      : number % 2                  ? "size"
                                                    : "at");
}

LogicalResult LoopOp::verifyRegions() {
  // (C1)
  if (failed(verifyExtents(*this, getStaticExtents(), getDynamicExtents())))
    return failure();
  if (getSteps().empty() || getSteps().size() != getStaticExtents().size() ||
      *llvm::min_element(getSteps()) < 1)
    return emitOpError("expects a positive step for each extent");
  // (C2)
  TypeRange state(getInits());
  if (state != getResultTypes())
    return emitOpError("expects its results to have the types that it carries");
  SmallVector<Type> indices(2 * getRank(), IndexType::get(getContext()));
  if (failed(verifySignature(getRegion(), "body", joinTypes(indices, state),
                             state)))
    return failure();
  // (C3)
  if (!getMerge().empty() && getParallel())
    return emitOpError("is parallel, so it has nothing to merge");
  if (!getMerge().empty())
    return verifySignature(getMerge(), "merge", joinTypes(state, state), state);
  // (C4)
  for (unsigned number : llvm::seq(getNumResults()))
    if (getParallel() && !writerOf(*this, number))
      return emitOpError(
          "is parallel, so a block may only accumulate into what "
          "it is given, and yield that");
  return success();
}

void AccumulateOp::build(OpBuilder &builder, OperationState &state, Value value,
                         Value dest, ArrayRef<OpFoldResult> offsets) {
  auto [statics, dynamics] = decomposeMixedValues(offsets);
  build(builder, state, dest.getType(), value, dest, statics, dynamics);
}

SmallVector<OpFoldResult> AccumulateOp::getOffsets() {
  return getMixedValues(getStaticOffsets(), getDynamicOffsets(), getContext());
}

LogicalResult AccumulateOp::verifyRegions() {
  RankedTensorType value = getValue().getType(), dest = getDest().getType();
  ArrayRef<int64_t> offsets = getStaticOffsets();
  // (C1)
  if (value.getElementType() != dest.getElementType())
    return emitOpError("cannot put ") << value << " into " << dest;
  if (std::ssize(offsets) != dest.getRank() ||
      llvm::count_if(offsets, ShapedType::isDynamic) !=
          std::ssize(getDynamicOffsets()))
    return emitOpError("expects ") << dest.getRank() << " offsets";
  // (C2)
  if (failed(verifyRank(*this, dest.getRank())))
    return failure();
  if (value.getRank() > dest.getRank())
    return emitOpError("has a value of rank ")
           << value.getRank() << " for a tensor of rank " << dest.getRank();
  // (C3)
  SmallVector<int64_t> sizes(dest.getRank() - value.getRank(), 1);
  llvm::append_range(sizes, value.getShape());
  for (auto [dim, offset, size, extent] :
       llvm::enumerate(offsets, sizes, dest.getShape()))
    if (ShapedType::isStatic(offset) &&
        (offset < 0 || (size >= 0 && extent >= 0 && offset > extent - size)))
      return emitOpError("has a slice that leaves dimension ")
             << dim << " of " << dest;
  // (C4)
  Type element = dest.getElementType();
  if (getCombine().empty())
    return success();
  return verifyScalarBody(getCombine(), "combiner", {element, element},
                          element);
}

LogicalResult YieldOp::verify() {
  // (C1)
  auto loop = dyn_cast<LoopOp>((*this)->getParentOp());
  if (!getGuards().empty() && (!loop || loop.getParallel() ||
                               (*this)->getParentRegion() != &loop.getRegion()))
    return emitOpError("has guards outside the body of a sequential loop");
  for (Type guard : getGuards().getTypes())
    if (failed(verifyRank(*this, cast<ShapedType>(guard).getRank())))
      return failure();
  // (C2)
  auto rows = getValues().empty()
                  ? nullptr
                  : dyn_cast<ShapedType>(getValues()[0].getType());
  for (Type guard : getGuards().getTypes())
    if (rows && rows.hasRank() &&
        cast<ShapedType>(guard).getShape().take_front(rows.getRank()) !=
            rows.getShape())
      return emitOpError("expects the guard ")
             << guard << " to start with the shape of " << rows;
  return success();
}
