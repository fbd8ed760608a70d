//===- Retype.cpp - Widening floats to f64, and dropping flags ------------===//

#include "Steps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;

static APFloat toDouble(APFloat value) {
  bool losesInfo;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven,
                &losesInfo);
  return value;
}

/// Turns each `dense_resource` into a plain constant, which can be widened.
static LogicalResult inlineResources(ModuleOp module) {
  WalkResult walk = module.walk([](arith::ConstantOp constant) -> WalkResult {
    auto resource = dyn_cast<DenseResourceElementsAttr>(constant.getValue());
    if (!resource || !isa<FloatType>(resource.getElementType()))
      return success();
    bool isSplat;
    if (!DenseElementsAttr::isValidRawBuffer(resource.getType(),
                                             resource.getData(), isSplat))
      return constant.emitError("the resource is missing or of the wrong size");
    constant.setValueAttr(DenseElementsAttr::getFromRawBuffer(
        resource.getType(), resource.getData()));
    return success();
  });
  return failure(walk.wasInterrupted());
}

/// Whether `op` depends on the format of its floats, and so cannot be widened.
static bool needsOwnTypes(Operation *op) {
  auto narrowing = dyn_cast<arith::TruncFOp>(op);
  return isa<arith::BitcastOp, math::IsNormalOp, vector::BitCastOp>(op) ||
         (narrowing && narrowing.getRoundingmode());
}

/// op(x)  ->  extf(op(truncf(x)))     on the sides that were widened
static void restoreTypes(Operation *op, Type from, Type to) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (op->getOperand(0).getType() != from)
    op->setOperand(0, arith::TruncFOp::create(b, from, op->getOperand(0)));
  Value result = op->getResult(0);
  Type wide = result.getType();
  if (wide == to)
    return;
  result.setType(to);
  b.setInsertionPointAfter(op);
  auto widened = arith::ExtFOp::create(b, wide, result);
  result.replaceAllUsesExcept(widened, widened);
}

static void replaceEverywhere(AttrTypeReplacer &replacer, ModuleOp module) {
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

static void widenFloats(ModuleOp module) {
  SmallVector<std::tuple<Operation *, Type, Type>> kept;
  module.walk([&](Operation *op) {
    if (needsOwnTypes(op))
      kept.emplace_back(op, op->getOperandTypes()[0], op->getResultTypes()[0]);
  });

  FloatType f64 = Float64Type::get(module.getContext());
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FloatType) -> Type { return f64; });
  replacer.addReplacement([&](FloatAttr scalar) -> Attribute {
    return FloatAttr::get(f64, toDouble(scalar.getValue()));
  });
  replacer.addReplacement([&](DenseFPElementsAttr dense) -> Attribute {
    return dense.mapValues(f64, [](const APFloat &value) {
      return toDouble(value).bitcastToAPInt();
    });
  });
  replacer.addReplacement(
      [&](DenseElementsAttr dense) -> std::optional<Attribute> {
        auto narrow = dense.tryGetValues<std::complex<APFloat>>();
        if (failed(narrow))
          return std::nullopt;
        SmallVector<std::complex<APFloat>> wide;
        for (const std::complex<APFloat> &value : *narrow)
          wide.emplace_back(toDouble(value.real()), toDouble(value.imag()));
        return DenseElementsAttr::get(
            dense.getType().clone(ComplexType::get(f64)), wide);
      });
  replaceEverywhere(replacer, module);

  IRRewriter rewriter(module.getContext());
  module.walk([&](Operation *op) {
    if (isa<arith::ExtFOp, arith::TruncFOp>(op) && !needsOwnTypes(op))
      rewriter.replaceOp(op, op->getOperands());
  });
  for (auto [op, from, to] : kept)
    restoreTypes(op, from, to);
}

LogicalResult refold::reference::retype(ModuleOp module, bool widen) {
  MLIRContext *context = module.getContext();
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](IntegerType type) -> Type {
    return IntegerType::get(context, type.getWidth());
  });
  replacer.addReplacement([&](arith::FastMathFlagsAttr) -> Attribute {
    return arith::FastMathFlagsAttr::get(context, arith::FastMathFlags::none);
  });
  replaceEverywhere(replacer, module);

  if (!widen)
    return success();
  if (failed(inlineResources(module)))
    return failure();
  widenFloats(module);
  return success();
}
