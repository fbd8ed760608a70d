//===- AssertRanges.cpp - Checking what arguments say of their extents ----===//

#include "Import.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "refold/Dialect/Refold/ExtentFacts.h"

using namespace refold;
using arith::CmpIPredicate;

static void assertRange(OpBuilder &builder, BlockArgument argument,
                        unsigned dim) {
  Location loc = argument.getLoc();
  bool isShaped = isa<ShapedType>(argument.getType());
  auto check = [&](CmpIPredicate predicate, StringRef word, int64_t limit) {
    Value extent = getValueOrCreateConstantIndexOp(
        builder, loc, isShaped ? extentOf(builder, argument, dim) : argument);
    Value bound = arith::ConstantOp::create(
        builder, loc, builder.getIntegerAttr(extent.getType(), limit));
    cf::AssertOp::create(
        builder, loc,
        builder.createOrFold<arith::CmpIOp>(loc, predicate, extent, bound),
        ((isShaped ? "extent " + Twine(dim) + " of " : Twine()) + "input " +
         Twine(argument.getArgNumber()) + " must be at " + word + " " +
         Twine(limit))
            .str());
  };
  ExtentFacts facts = ExtentFacts::of(argument, dim);
  bool isBounded = facts.max < INT64_MAX;
  if (facts.min > 0 || (isBounded && !isShaped))
    check(CmpIPredicate::sge, "least", facts.min);
  if (isBounded)
    check(CmpIPredicate::sle, "most", facts.max);
}

LogicalResult refold::assertRanges(func::FuncOp function) {
  if (function.isExternal())
    return success();
  auto builder = OpBuilder::atBlockBegin(&function.front());
  for (BlockArgument argument : function.getArguments()) {
    if (failed(verifyExtentFacts(argument)))
      return failure();
    if (auto all = function.getArgAttrOfType<ArrayAttr>(argument.getArgNumber(),
                                                        extentsName))
      for (unsigned dim : llvm::seq(all.size()))
        assertRange(builder, argument, dim);
  }
  return success();
}
