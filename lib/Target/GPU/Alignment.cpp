//===- Alignment.cpp - How wide an access to memory can be ----------------===//
//
// Every allocation, argument and result starts on the boundary of a vector.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "ThreadMap.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "refold/Analysis/Cost.h"
#include "refold/Target/GPU/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace refold;
using namespace refold::simt;

/// Stands for the divisors of zero, and keeps products from overflowing.
constexpr int64_t largestMultiple = 1 << 20;

static int64_t multipleOfConstant(int64_t value) {
  return std::gcd(value % largestMultiple, largestMultiple);
}

static int64_t multipleOfIndex(AffineExpr index, ValueRange dims,
                               ValueRange symbols) {
  auto of = [&](AffineExpr part) {
    return multipleOfIndex(part, dims, symbols);
  };
  if (auto constant = dyn_cast<AffineConstantExpr>(index))
    return multipleOfConstant(constant.getValue());
  if (auto symbol = dyn_cast<AffineSymbolExpr>(index))
    return multipleOf(symbols[symbol.getPosition()]);
  if (std::optional<unsigned> dim = asAxis(index))
    return dims.empty() ? 1 : multipleOf(dims[*dim]);
  auto binary = cast<AffineBinaryOpExpr>(index);
  if (index.getKind() == AffineExprKind::Mul)
    return multipleOfConstant(of(binary.getLHS()) * of(binary.getRHS()));
  return index.getKind() == AffineExprKind::Add
             ? std::gcd(of(binary.getLHS()), of(binary.getRHS()))
             : 1;
}

int64_t refold::simt::multipleOf(OpFoldResult value) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return multipleOfConstant(*constant);
  if (auto argument = dyn_cast<BlockArgument>(cast<Value>(value))) {
    auto loop = dyn_cast<LoopOp>(argument.getOwner()->getParentOp());
    if (!loop)
      return 1;
    unsigned dim = argument.getArgNumber() / 2;
    int64_t step = multipleOfConstant(loop.getSteps()[dim]);
    return argument == loop.getOffset(dim)
               ? step
               : std::gcd(step, multipleOf(loop.getExtents()[dim]));
  }
  return llvm::TypeSwitch<Operation *, int64_t>(
             cast<Value>(value).getDefiningOp())
      .Case<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp>(
          [](auto op) {
            return std::gcd(multipleOf(op.getLhs()), multipleOf(op.getRhs()));
          })
      .Case([](arith::AndIOp op) {
        return std::max(multipleOf(op.getLhs()), multipleOf(op.getRhs()));
      })
      .Case([](arith::MulIOp op) {
        return multipleOfConstant(multipleOf(op.getLhs()) *
                                  multipleOf(op.getRhs()));
      })
      .Case([](affine::AffineApplyOp op) {
        return multipleOfIndex(op.getMap().getResult(0), op.getDimOperands(),
                               op.getSymbolOperands());
      })
      .Default(int64_t(1));
}

int64_t refold::simt::multipleOfStride(Value buffer, unsigned dim) {
  if (int64_t stride = stridesOf(buffer)[dim]; ShapedType::isStatic(stride))
    return multipleOfConstant(stride);
  if (auto view = buffer.getDefiningOp<memref::ReinterpretCastOp>())
    return multipleOf(view.getMixedStrides()[dim]);
  if (isDense(buffer)) {
    int64_t known = 1;
    for (int64_t extent :
         cast<ShapedType>(buffer.getType()).getShape().drop_front(dim + 1))
      known *= ShapedType::isStatic(extent) ? extent : 1;
    return multipleOfConstant(known);
  }
  auto argument = dyn_cast<BlockArgument>(buffer);
  auto function =
      argument
          ? dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp())
          : nullptr;
  auto multiple = function ? function.getArgAttrOfType<IntegerAttr>(
                                 argument.getArgNumber(), strideMultipleName)
                           : nullptr;
  return multiple ? multipleOfConstant(multiple.getValue().getSExtValue()) : 1;
}

std::optional<unsigned> refold::simt::findFastAxis(const Stage &stage,
                                                   Expr access) {
  std::optional<unsigned> fast;
  for (auto [axis, own] : llvm::enumerate(stage.axes))
    if (isContiguous(access, axis) &&
        (!fast || estimate(own.extent) >= estimate(stage.axes[*fast].extent)))
      fast = axis;
  return fast;
}

int64_t refold::simt::alignedRunOf(Expr access, unsigned axis) {
  auto type = cast<ShapedType>(access->source.getType());
  if (!isContiguous(access, axis))
    return 1;
  unsigned fast = *findStepDim(access, axis);
  ExprPool &pool = *access->pool;
  int64_t run = vectorBytes / bytesOf(access->type);
  auto require = [&](int64_t multiple) {
    run = ShapedType::isStatic(multiple) ? std::gcd(run, multiple) : 1;
  };
  if (auto buffer = dyn_cast<MemRefType>(type))
    require(buffer.getStridesAndOffset().second);
  if (access->isRead() && access->attribute)
    require(type.getDimSize(fast));
  for (unsigned dim : llvm::seq(type.getRank())) {
    AffineExpr index = indexOf(access, dim);
    if (dim == fast)
      index = pool.simplify(index - pool.axis(axis));
    require(multipleOfStride(access->source, dim) *
            (index ? multipleOfIndex(index, {}, pool.getSymbols()) : 1));
  }
  return run;
}
