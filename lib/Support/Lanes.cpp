//===- Lanes.cpp - Vector ops, one lane at a time -------------------------===//

#include "Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

using Lane = ArrayRef<int64_t>;

/// The position of each lane, in row-major order.
static SmallVector<SmallVector<int64_t>> lanesOf(VectorType type) {
  SmallVector<int64_t> strides = computeStrides(type.getShape());
  return llvm::map_to_vector(
      llvm::seq(type.getNumElements()),
      [&](int64_t number) { return delinearize(number, strides); });
}

static Value extract(ImplicitLocOpBuilder &builder, Value value, Lane lane) {
  return isa<VectorType>(value.getType())
             ? builder.createOrFold<vector::ExtractOp>(value, lane)
             : value;
}

void refold::scalarizeElementwise(Operation *op) {
  if (!OpTrait::hasElementwiseMappableTraits(op) || op->getNumResults() == 0 ||
      !isa<VectorType>(op->getResultTypes().front()))
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  SmallVector<SmallVector<Value>> elements(op->getNumResults());
  for (Lane lane : lanesOf(cast<VectorType>(op->getResultTypes().front()))) {
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return extract(builder, operand, lane);
    });
    Operation *scalar = isa<vector::FMAOp>(op)
                            ? math::FmaOp::create(builder, operands)
                            : builder.clone(*op);
    scalar->setOperands(operands);
    for (auto [result, all] : llvm::zip(scalar->getResults(), elements)) {
      result.setType(getElementTypeOrSelf(result));
      all.push_back(result);
    }
  }
  for (auto [result, all] : llvm::zip(op->getResults(), elements))
    result.replaceAllUsesWith(
        vector::FromElementsOp::create(builder, result.getType(), all));
  op->erase();
}

static Value createIdentity(ImplicitLocOpBuilder &builder,
                            vector::ReductionOp op) {
  // Upstream knows the identity of an op, and not that of a kind.
  Block scratch;
  OpBuilder probe(op.getContext());
  probe.setInsertionPointToEnd(&scratch);
  Value combined = vector::makeArithReduction(
      probe, op.getLoc(), op.getKind(),
      scratch.addArgument(op.getType(), op.getLoc()),
      scratch.addArgument(op.getType(), op.getLoc()));
  return arith::ConstantOp::create(
      builder, *arith::getNeutralElement(combined.getDefiningOp()));
}

LogicalResult refold::scalarizeReduction(vector::ReductionOp op,
                                         PatternRewriter &rewriter) {
  auto masking = dyn_cast<vector::MaskOp>(op->getParentOp());
  if (!masking)
    return failure();
  ImplicitLocOpBuilder builder(op.getLoc(), masking, rewriter.getListener());
  Value total = op.getAcc() ? op.getAcc() : createIdentity(builder, op);
  for (Lane lane : lanesOf(op.getSourceVectorType()))
    total = vector::makeArithReduction(
        builder, op.getLoc(), op.getKind(),
        extract(builder, op.getVector(), lane), total, op.getFastmathAttr(),
        extract(builder, masking.getMask(), lane));
  rewriter.replaceOp(masking, total);
  return success();
}

/// Tries each constant that the first dynamic index of `op` may be, and selects
/// the result for the right one.
template <typename Op>
static LogicalResult
chooseByIndex(Op op, VectorType whole, PatternRewriter &rewriter,
              function_ref<Value(ArrayRef<OpFoldResult>)> createAt) {
  SmallVector<OpFoldResult> position = op.getMixedPosition();
  OpFoldResult *index = llvm::find_if(position, llvm::IsaPred<Value>);
  int64_t dim = index - position.begin();
  if (index == position.end() || dim == whole.getRank() - 1)
    return failure();
  Location loc = op.getLoc();
  Value given = cast<Value>(*index), result;
  for (int64_t row : llvm::seq(whole.getDimSize(dim))) {
    *index = rewriter.getIndexAttr(row);
    Value own = createAt(position);
    Value isOwn = arith::CmpIOp::create(
        rewriter, loc, arith::CmpIPredicate::eq, given,
        arith::ConstantIndexOp::create(rewriter, loc, row));
    result = result ? arith::SelectOp::create(rewriter, loc, isOwn, own, result)
                    : own;
  }
  rewriter.replaceOp(op, result);
  return success();
}

LogicalResult refold::extractAtAnyRow(vector::ExtractOp op,
                                      PatternRewriter &rewriter) {
  return chooseByIndex(op, op.getSourceVectorType(), rewriter,
                       [&](auto at) -> Value {
                         return vector::ExtractOp::create(rewriter, op.getLoc(),
                                                          op.getSource(), at);
                       });
}

LogicalResult refold::insertAtAnyRow(vector::InsertOp op,
                                     PatternRewriter &rewriter) {
  return chooseByIndex(
      op, op.getDestVectorType(), rewriter, [&](auto at) -> Value {
        return vector::InsertOp::create(rewriter, op.getLoc(),
                                        op.getValueToStore(), op.getDest(), at);
      });
}

namespace {
/// Where one lane lies, and whether it is accessed.
struct Place {
  SmallVector<Value> indices;
  Value isActive;
};

/// `lower` finds which lanes an op leaves out, and `locate` how each kind of op
/// moves a lane from the op's own indices.
class AccessLowering {
public:
  explicit AccessLowering(Operation *op)
      : masking(dyn_cast<vector::MaskOp>(op->getParentOp())),
        root(masking ? masking : op), builder(op->getLoc(), root) {}

  template <typename Op>
  void lower(Op op) {
    if constexpr (requires { op.getMask(); })
      mask = op.getMask();
    if constexpr (requires { op.getValueToStore(); })
      stored = op.getValueToStore();
    if constexpr (requires { op.getPassThru(); })
      fallback = op.getPassThru();
    if constexpr (requires { op.getPadding(); })
      fallback = op.getPadding();
    // The `indices` of a gather or a scatter are those of its lanes.
    if constexpr (requires { op.getOffsets(); })
      run(op, op.getBase(), op.getOffsets());
    else
      run(op, op.getBase(), op.getIndices());
  }

private:
  Value index(int64_t value) {
    return arith::ConstantIndexOp::create(builder, value);
  }
  void advance(Value &from, Value by) {
    from = builder.createOrFold<arith::AddIOp>(from, by);
  }
  void require(Place &place, Value condition) {
    place.isActive =
        builder.createOrFold<arith::AndIOp>(place.isActive, condition);
  }
  void applyMasks(Place &place, Lane lane) {
    for (Value own : {mask, masking ? masking.getMask() : Value()})
      if (own)
        require(place, extract(builder, own, lane));
  }

  /// A transfer's mask has the memref's order of dimensions, and none that is
  /// broadcast.
  void locate(VectorTransferOpInterface op, Place &place, Lane lane) {
    AffineMap map = op.getPermutationMap();
    SmallVector<int64_t> inMask;
    for (auto [dim, own] : llvm::enumerate(place.indices)) {
      std::optional<unsigned> axis =
          map.getResultPosition(builder.getAffineDimExpr(dim));
      if (!axis)
        continue;
      inMask.push_back(lane[*axis]);
      advance(own, index(lane[*axis]));
      if (!op.isDimInBounds(*axis))
        require(place,
                builder.createOrFold<arith::CmpIOp>(
                    arith::CmpIPredicate::ult, own,
                    builder.createOrFold<memref::DimOp>(op.getBase(), dim)));
    }
    applyMasks(place, inMask.empty() ? Lane(0L) : Lane(inMask));
  }

  template <typename Op>
  void locate(Op op, Place &place, Lane lane) {
    using namespace vector;
    if constexpr (llvm::is_one_of<Op, TransferReadOp, TransferWriteOp>::value)
      return locate(cast<VectorTransferOpInterface>(*op), place, lane);
    applyMasks(place, lane);
    if constexpr (llvm::is_one_of<Op, GatherOp, ScatterOp>::value) {
      Value offset = extract(builder, op.getIndices(), lane);
      if (!offset.getType().isIndex())
        offset =
            arith::IndexCastOp::create(builder, builder.getIndexType(), offset);
      advance(place.indices.back(), offset);
    } else if (isa<ExpandLoadOp, CompressStoreOp>(*op)) {
      place.indices.back() = nextPacked ? nextPacked : place.indices.back();
      advance(nextPacked = place.indices.back(),
              arith::IndexCastUIOp::create(builder, builder.getIndexType(),
                                           place.isActive));
    } else {
      for (auto [own, offset] :
           llvm::zip(llvm::reverse(place.indices), llvm::reverse(lane)))
        advance(own, index(offset));
    }
  }

  /// Returns the lane's value, unless this is a store.
  Value access(Value buffer, const Place &place, Lane lane) {
    Value own = stored ? stored : fallback;
    own = own ? extract(builder, own, lane) : own;
    OpBuilder::InsertionGuard guard(builder);
    scf::IfOp branch;
    if (!matchPattern(place.isActive, m_One())) {
      branch =
          scf::IfOp::create(builder, stored ? TypeRange() : ValueRange(own),
                            place.isActive, /*withElseRegion=*/!stored);
      builder.setInsertionPointToStart(branch.thenBlock());
    }
    if (stored) {
      memref::StoreOp::create(builder, own, buffer, place.indices);
      return {};
    }
    Value element = memref::LoadOp::create(builder, buffer, place.indices);
    if (!branch)
      return element;
    scf::YieldOp::create(builder, element);
    builder.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(builder, own);
    return branch.getResult(0);
  }

  template <typename Op>
  void run(Op op, Value buffer, ValueRange start) {
    auto type =
        cast<VectorType>((stored ? stored : op->getResult(0)).getType());
    auto memref = dyn_cast<MemRefType>(buffer.getType());
    if (!memref || memref.getElementType() != type.getElementType())
      return;
    Value always = arith::ConstantIntOp::create(builder, true, 1);
    SmallVector<Value> elements;
    for (Lane lane : lanesOf(type)) {
      Place place{start, always};
      locate(op, place, lane);
      elements.push_back(access(buffer, place, lane));
    }
    if (!stored) {
      Value all = vector::FromElementsOp::create(builder, type, elements);
      if (masking && masking.hasPassthru())
        all = arith::SelectOp::create(builder, masking.getMask(), all,
                                      masking.getPassthru());
      root->replaceAllUsesWith(ValueRange(all));
    }
    root->erase();
  }

  vector::MaskOp masking;
  Operation *root;
  ImplicitLocOpBuilder builder;
  /// Each is null if the op has none. A lane that is left out gets `fallback`.
  Value mask, stored, fallback;
  /// The index of the next active lane, where those lie side by side.
  Value nextPacked;
};
} // namespace

void refold::scalarizeAccess(Operation *op) {
  using namespace vector;
  TypeSwitch<Operation *>(op)
      .Case<LoadOp, StoreOp, MaskedLoadOp, MaskedStoreOp, ExpandLoadOp,
            CompressStoreOp, GatherOp, ScatterOp, TransferReadOp,
            TransferWriteOp>(
          [](auto access) { AccessLowering(access).lower(access); });
}
