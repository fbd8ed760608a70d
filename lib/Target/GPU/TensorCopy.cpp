//===- TensorCopy.cpp - A fetch that one thread starts --------------------===//

#include "TensorCopy.h"
#include "Alignment.h"
#include "GroupProduct.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::simt;

std::optional<TensorCopy> TensorCopy::match(StageOp op,
                                            const KernelUses &uses) {
  const Stage &stage = uses.stages.at(op);
  const AsyncUnits *units = Model(TargetAttr::lookUp(op)).getAsyncUnits();
  if (!units || !isFetch(stage) || stage.axes.size() != 2 ||
      !uses.hasPanels(stage.outputs[0].buffer))
    return std::nullopt;
  TensorCopy copy;
  copy.op = op;
  copy.place = placesOf(stage, op)[0];
  Expr source = copy.source = stage.outputs[0].value;
  auto type = cast<MemRefType>(source->source.getType());
  std::optional<unsigned> row = asAxis(copy.place->indices.end()[-2]),
                          column = asAxis(copy.place->indices.back());
  int64_t bytes = bytesOf(source->type);
  // An empty tensor has no map. So its emptiness has to keep the stage from
  // running, as it does through the loop that gives a block's size.
  bool padsWithZeros =
      source->attribute == Builder(op).getZeroAttr(source->type) &&
      type.hasStaticShape() && type.getNumElements() != 0;
  bool mayBeEmpty = llvm::any_of(stage.axes, [](const Axis &axis) {
    return !getConstantIntValue(axis.extent) &&
           !isa<BlockArgument>(cast<Value>(axis.extent));
  });
  if (!source->isRead() || (source->attribute && !padsWithZeros) ||
      mayBeEmpty || !row || !column || !source->uses(*row) ||
      alignedRunOf(source, *column) * bytes != vectorBytes)
    return std::nullopt;
  std::optional<unsigned> rowDim = findStepDim(source, *row),
                          columnDim = findStepDim(source, *column);
  if (!rowDim || rowDim == columnDim)
    return std::nullopt;

  SmallVector<int64_t> strides = stridesOf(source->source);
  for (auto [dim, extent, stride] : llvm::enumerate(type.getShape(), strides)) {
    bool moves = extent != 1 && stride != 0;
    if ((ShapedType::isStatic(stride) && stride < 0) || extent > INT32_MAX ||
        (!moves && (dim == rowDim || source->attribute)))
      return std::nullopt;
    if (moves && dim != columnDim) {
      if (multipleOfStride(source->source, dim) * bytes % vectorBytes != 0)
        return std::nullopt;
      copy.dims.push_back(dim);
      copy.box.push_back(dim == rowDim ? *boundOf(stage.axes[*row].extent) : 1);
    }
  }
  Point shape =
      *uses.tileShapeOf(copy.place->source.getDefiningOp<memref::AllocOp>());
  copy.dims.push_back(*columnDim);
  copy.box.push_back(std::min(shape.back(), panelBytes / bytes));
  copy.panels =
      llvm::divideCeil(*boundOf(stage.axes[*column].extent), copy.box.back());
  if (std::ssize(copy.dims) > units->boxRank ||
      *llvm::max_element(copy.box) > units->boxExtent)
    return std::nullopt;
  return copy;
}

int64_t TensorCopy::getBytes() const {
  return panels * llvm::product_of(box) * bytesOf(source->type);
}

/// The op stays in the launch, until outlining hands it to the host.
Value TensorCopy::createMap(ImplicitLocOpBuilder &builder) const {
  Type element = source->type;
  auto layout =
      memref::ExtractStridedMetadataOp::create(builder, source->source);
  auto pick = [&](ArrayRef<OpFoldResult> all) {
    return llvm::map_to_vector(dims, [&](unsigned dim) { return all[dim]; });
  };
  Value view = memref::ReinterpretCastOp::create(
      builder, layout.getBaseBuffer(), layout.getConstifiedMixedOffset(),
      pick(layout.getConstifiedMixedSizes()),
      pick(layout.getConstifiedMixedStrides()));

  using enum nvgpu::TensorMapSwizzleKind;
  int64_t width = box.back() * bytesOf(element);
  auto type = builder.getType<nvgpu::TensorMapDescriptorType>(
      MemRefType::get(
          box, element, MemRefLayoutAttrInterface(),
          cast<MemRefType>(place->source.getType()).getMemorySpace()),
      width == 128  ? SWIZZLE_128B
      : width == 64 ? SWIZZLE_64B
                    : SWIZZLE_32B,
      nvgpu::TensorMapL2PromoKind::L2PROMO_128B,
      nvgpu::TensorMapOOBKind::OOB_ZERO,
      nvgpu::TensorMapInterleaveKind::INTERLEAVE_NONE);
  Value map = nvgpu::TmaCreateDescriptorOp::create(
      builder, type,
      memref::CastOp::create(builder, UnrankedMemRefType::get(element, {}),
                             view),
      llvm::map_to_vector(box, [&](int64_t extent) {
        return createIndexConstant(builder, extent);
      }));
  return UnrealizedConversionCastOp::create(
             builder, LLVM::LLVMPointerType::get(builder.getContext()), map)
      .getResult(0);
}

void TensorCopy::lower(const ThreadBlock &block, Value barrier) const {
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  ExprPool &pool = *source->pool;
  Value map = createMap(builder), zero = createIndexConstant(builder, 0);
  auto atCorner = [&](AffineExpr index) {
    return createIndex(builder, builder.getLoc(), pool, pool.simplify(index),
                       {zero, zero});
  };
  const ThreadBlock::Memory &memory = *block.findMemory(place->source);
  AffineExpr first = getAffineConstantExpr(0, builder.getContext());
  for (auto [dim, index] : llvm::enumerate(place->indices))
    first = first + index * memory.tile->pitchOfDim(dim);

  for (int64_t panel : llvm::seq(panels)) {
    SmallVector<Value> corner;
    for (unsigned dim : llvm::reverse(dims))
      corner.push_back(builder.createOrFold<arith::IndexCastOp>(
          builder.getI32Type(),
          atCorner(source->indices[dim] +
                   (corner.empty() ? panel * box.back() : 0))));
    Value target = createSharedPointer(
        builder, memory.elements,
        atCorner(first + panel * memory.tile->getPanelSize()));
    // Only with a predicate does upstream take an address of the block's own.
    NVVM::CpAsyncBulkTensorGlobalToSharedClusterOp::create(
        builder, target, map, corner, barrier, /*im2colOffsets=*/{},
        /*multicastMask=*/{}, /*l2CacheHint=*/{}, NVVM::TMALoadMode::TILE,
        /*isCTAOnly=*/false, /*group=*/{},
        arith::ConstantIntOp::create(builder, 1, 1));
  }
  op->erase();
}
