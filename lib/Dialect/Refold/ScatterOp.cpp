//===- ScatterOp.cpp - The verifier of refold.scatter ---------------------===//

#include "Bodies.h"
#include "mlir/IR/TypeUtilities.h"

using namespace refold;

LogicalResult ScatterOp::verifyRegions() {
  RankedTensorType values = getValues().getType(), dest = getDest().getType(),
                   indices = getIndices().getType();
  Type element = dest.getElementType();
  // (C1)
  if (values.getElementType() != element || values.getRank() != dest.getRank())
    return emitOpError("cannot put ") << values << " into " << dest;
  if (failed(verifyRank(*this, dest.getRank())))
    return failure();
  // (C2)
  if (indices.getRank() == 0)
    return emitOpError("expects its indices to have a dimension");
  if (failed(verifyCompatibleShape(
          values.getShape().take_front(indices.getRank()), indices.getShape())))
    return emitOpError("expects ")
           << values << " to start with the shape of " << indices;
  // (C3)
  SmallVector<int64_t> shape(values.getShape());
  shape[getAxis()] = ShapedType::kDynamic;
  if (failed(verifyCompatibleShape(shape, dest.getShape())))
    return emitOpError("expects ")
           << values << " and " << dest << " to differ only in dimension "
           << getAxis();
  // (C4)
  if (getCombine().empty())
    return success();
  return verifyScalarBody(getCombine(), "combiner", {element, element},
                          element);
}
