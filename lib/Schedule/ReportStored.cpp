//===- ReportStored.cpp - Which squares stay whole ------------------------===//

#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Squares.h"
#include "refold/Support/Remark.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

#define GEN_PASS_DEF_REPORTSTOREDPASS
#include "refold/Schedule/Passes.h"

using namespace refold;

/// A dynamic dimension is taken to be long, unless it is only ever the last one
/// of an argument, as the size of a head is.
static double sizeOf(Value array) {
  auto type = cast<ShapedType>(array.getType());
  double size = 1;
  for (auto [dim, extent] : llvm::enumerate(type.getShape()))
    size *= ShapedType::isStatic(extent) ? extent
            : isa<BlockArgument>(array) && dim > 0 &&
                    int64_t(dim) + 1 == type.getRank()
                ? Square::headExtent
                : Square::longExtent;
  return size;
}

static bool isView(Operation *op) {
  return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp,
             tensor::ReshapeOp>(op);
}

/// Why `array` is whole, or nothing if it is only a result.
static std::string explainUses(Value array) {
  llvm::SmallSetVector<Operation *, 2> readers;
  for (Operation *user : array.getUsers())
    if (!isa<tensor::DimOp>(user))
      readers.insert(array.getParentBlock()->findAncestorOpInBlock(*user));
  for (Operation *reader : readers) {
    if (isa<func::ReturnOp>(reader) ||
        (isa<LoopOp>(reader) &&
         llvm::is_contained(reader->getOperands(), array)))
      return "";
    if (isView(reader))
      return explainUses(reader->getResult(0)).empty()
                 ? ""
                 : "it is reshaped in a way that no tile can follow";
    if (!isa<StageOp, LoopOp>(reader))
      return (reader->getName().getStringRef() + " needs all of it").str();
  }
  return readers.empty()       ? ""
         : readers.size() == 1 ? "its reader cannot compute it tile by tile"
                               : "its readers cannot share its tiles";
}

/// The tensors outside the op that makes `array`, which its elements depend on.
static SmallVector<Value> findSources(OpResult array) {
  llvm::SetVector<Value> found;
  found.insert(array);
  SmallVector<Value> sources;
  for (unsigned next = 0; next < found.size(); ++next) {
    Value value = found[next];
    Operation *op = value.getDefiningOp();
    Operation *owner = op ? op : value.getParentBlock()->getParentOp();
    if (isa<tensor::EmptyOp>(owner) ||
        !(isa<RankedTensorType>(value.getType()) ||
          isa<tensor::ExtractOp, arith::IndexCastOp>(owner)))
      continue;
    if (!array.getOwner()->isAncestor(owner)) {
      if (isa<RankedTensorType>(value.getType()))
        sources.push_back(value);
    } else if (auto loop = dyn_cast<LoopOp>(owner)) {
      size_t number =
          op ? cast<OpResult>(value).getResultNumber()
             : llvm::find(loop.getCarried(), value) - loop.getCarried().begin();
      found.insert(loop.getYield().getValues()[number]);
    } else {
      found.insert_range(owner->getOperands());
      getUsedValuesDefinedAbove(owner->getRegions(), found);
    }
  }
  return sources;
}

/// Whether `array` takes part in a gather or a scatter, as an embedding does.
/// Rows that are only picked make no square.
static bool isGathered(Value array) {
  return llvm::any_of(array.getUsers(), [](Operation *user) {
    return isa<tensor::ExtractOp>(user) && user->getNumOperands() > 1;
  });
}

/// Where the elements of `array` are computed.
static Location placeOf(OpResult array) {
  auto loop = dyn_cast<LoopOp>(array.getOwner());
  AccumulateOp write = loop ? writerOf(loop, array.getResultNumber()) : nullptr;
  return write ? write.getValue().getLoc() : array.getLoc();
}

namespace {
struct ReportStored : refold::impl::ReportStoredPassBase<ReportStored> {
  using Base::Base;

  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (!getOperation().getBody().hasOneBlock())
      return;
    for (Operation &op : getOperation().getOps())
      if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<RankedTensorType>))
        visit(op);
    sources.clear();
  }

  void visit(Operation &op) {
    constexpr double leastBytes = 1 << 20;
    for (OpResult array : op.getResults()) {
      auto type = dyn_cast<RankedTensorType>(array.getType());
      if (!type || type.getRank() < 2 ||
          !type.getElementType().isIntOrIndexOrFloat())
        continue;
      double madeFrom = 1;
      for (Value source : findSources(array))
        madeFrom += isGathered(source)
                        ? sizeOf(array)
                        : sources.lookup_or(source, sizeOf(source));
      if (sizeOf(array) < Square::farGrowth * madeFrom)
        continue;
      sources[array] = madeFrom;
      double bytes = sizeOf(array) * bytesOf(type.getElementType());
      std::string reason = explainUses(array);
      if (bytes < leastBytes || isLikeInput(array) || reason.empty() ||
          isView(&op))
        continue;
      Remark remark = Remark::note("stored");
      if (type.hasStaticShape())
        remark << Remark::Figure{"bytes", int64_t(bytes)} << " bytes, because ";
      else
        remark << "a square of dynamic size, because ";
      (remark << reason).emit(placeOf(array), explain);
    }
  }

  /// Whether an input is as large, as it is for the scores of a loop's chunks.
  bool isLikeInput(Value array) {
    return llvm::any_of(getOperation().getArguments(), [&](Value input) {
      return isa<RankedTensorType>(input.getType()) &&
             sizeOf(input) >= sizeOf(array);
    });
  }

  /// For each square, the size of what it is made from.
  DenseMap<Value, double> sources;
};
} // namespace
