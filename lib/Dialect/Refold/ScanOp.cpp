//===- ScanOp.cpp - Syntax and verifier of refold.scan --------------------===//

#include "Bodies.h"
#include "mlir/IR/TypeUtilities.h"

using namespace refold;

/// `(%a : type, ...)`
static ParseResult parseOperands(OpAsmParser &parser, OperationState &state) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    OpAsmParser::UnresolvedOperand operand;
    Type type;
    return ParseResult(
        failure(parser.parseOperand(operand) || parser.parseColonType(type) ||
                parser.resolveOperand(operand, type, state.operands)));
  });
}

static void printOperands(OpAsmPrinter &printer, ValueRange operands) {
  printer << '(';
  llvm::interleaveComma(operands, printer, [&](Value operand) {
    printer << operand << " : " << operand.getType();
  });
  printer << ')';
}

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  auto &properties = state.getOrAddProperties<Properties>();
  if (parseOperands(parser, state) || parser.parseKeyword("axis") ||
      parser.parseAttribute(properties.axis, builder.getI64Type()))
    return failure();
  state.addTypes(ValueRange(state.operands).getTypes());
  if (!parser.parseOptionalKeyword("exclusive"))
    properties.exclusive = builder.getUnitAttr();
  if (!parser.parseOptionalKeyword("reverse"))
    properties.reverse = builder.getUnitAttr();
  SMLoc loc = parser.getCurrentLocation();
  if (parser.parseKeyword("from") || parseOperands(parser, state))
    return failure();
  // (C3)
  if (state.operands.size() != 2 * state.types.size())
    return parser.emitError(loc, "expected an initial value for each input");
  return failure(parseCombiner(parser, *state.addRegion()) ||
                 parseAttributes(parser, state));
}

void ScanOp::print(OpAsmPrinter &printer) {
  printOperands(printer << ' ', getInputs());
  printer << " axis " << getAxis() << (getExclusive() ? " exclusive" : "")
          << (getReverse() ? " reverse" : "") << " from";
  printOperands(printer, getInits());
  printCombiner(printer, *this, getCombine());
  SmallVector<StringRef> elided{"axis", "exclusive", "reverse"};
  if (getLicence() == Licence::None)
    elided.push_back("licence");
  printer.printOptionalAttrDict((*this)->getAttrs(), elided);
}

LogicalResult ScanOp::verifyRegions() {
  // (C1)
  TypeRange types(getInputs());
  if (types.empty() || types != getResultTypes() ||
      failed(verifyCompatibleShapes(types)))
    return emitOpError("expects inputs of one shape, and a result like each");
  // (C2)
  int64_t axis = getAxisAttr().getInt();
  int64_t rank = cast<ShapedType>(types[0]).getRank();
  if (failed(verifyRank(*this, rank)))
    return failure();
  if (axis < 0 || axis >= rank)
    return emitOpError("axis ") << axis << " is out of range for rank " << rank;
  // (C3)
  SmallVector<Type> state = elementTypes(getInputs());
  if (getNumOperands() % 2 || TypeRange(getInits()) != TypeRange(state))
    return emitOpError("expects initial values of (") << state << ")";
  // (C4)
  return verifyScalarBody(getCombine(), "combiner", joinTypes(state, state),
                          state);
}
