//===- Windows.cpp - Offset and padded reads as linalg operands -----------===//

#include "Export.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/IndexTests.h"

using namespace refold;

namespace {
/// How a window covers one dimension of a tensor: first the padding, then a
/// slice of the padded tensor, then the index into that.
struct Span {
  int64_t low = 0, high = 0;
  AffineExpr offset, size, index;
};
} // namespace

static std::optional<int64_t> asConstant(AffineExpr index) {
  if (auto constant = dyn_cast<AffineConstantExpr>(index))
    return constant.getValue();
  return std::nullopt;
}

static std::optional<Span> planSpan(const Stage &stage, AffineExpr index,
                                    AffineExpr extent, bool padded) {
  ExprPool &pool = *stage.pool;
  auto [least, greatest] = extremesOf(index, stage);
  Span span{.offset = least, .index = pool.simplify(index - least)};
  // An index that falls from a dynamic extent would need a symbol.
  if (hasSymbols(span.index))
    return std::nullopt;

  std::optional<int64_t> first = asConstant(least), length = asConstant(extent);
  std::optional<int64_t> excess =
      asConstant(pool.simplify(greatest - extent + 1));
  if (padded) {
    if (!first || !excess)
      return std::nullopt;
    span.low = std::max<int64_t>(-*first, 0);
    span.high = std::max<int64_t>(*excess, 0);
    // Padding may at most double an extent, so that no large tensor appears.
    if (span.low + span.high > length.value_or(0))
      return std::nullopt;
    span.offset = least + span.low;
  } else if ((first && *first < 0) || excess.value_or(0) > 0) {
    return std::nullopt; // Such a read is valid where the domain is empty.
  }
  if (first && length && *first >= *length + span.high)
    return std::nullopt;
  // Where a dynamic domain is empty, a strided window may start past the end.
  if (first.value_or(0) > 0 && !length && !excess)
    return std::nullopt;

  // Only a bare axis fixes the size. The rest of the tensor will do otherwise.
  span.size = pool.simplify(asAxis(span.index) || asConstant(span.index)
                                ? greatest - least + 1
                                : extent + span.low + span.high - span.offset);
  return span;
}

/// The extent of a dimension, as the very value of an axis if one measures it.
static OpFoldResult findExtent(OpBuilder &builder, const Stage &stage,
                               Value tensor, unsigned dim) {
  if (Value extent = findDimAmongAxes(stage, tensor, dim))
    return extent;
  return extentOf(builder, tensor, dim);
}

std::optional<Window> refold::createWindow(OpBuilder &builder,
                                           const Stage &stage, Expr read) {
  if (llvm::is_contained(stage.staticExtents(), 0))
    return std::nullopt;
  ExprPool &pool = *stage.pool;
  SmallVector<Span> spans;
  bool pads = false, slices = false;
  for (auto [dim, index] : llvm::enumerate(read->indices)) {
    AffineExpr extent =
        pool.symbol(findExtent(builder, stage, read->source, dim));
    std::optional<Span> span =
        planSpan(stage, index, extent, bool(read->attribute));
    if (!span)
      return std::nullopt;
    spans.push_back(*span);
    pads |= span->low || span->high;
    slices |=
        span->offset != 0 || span->size != extent + span->low + span->high;
  }

  auto create = [&](AffineExpr index) -> OpFoldResult {
    if (std::optional<int64_t> constant = asConstant(index))
      return builder.getIndexAttr(*constant);
    return createIndex(builder, stage.loc, pool, index, {});
  };
  Window window{read->source};
  SmallVector<OpFoldResult> low, high, offsets, sizes;
  for (const Span &span : spans) {
    low.push_back(builder.getIndexAttr(span.low));
    high.push_back(builder.getIndexAttr(span.high));
    offsets.push_back(create(span.offset));
    sizes.push_back(create(span.size));
    window.indices.push_back(span.index);
  }
  if (pads) {
    Value fill = arith::ConstantOp::create(builder, stage.loc,
                                           cast<TypedAttr>(read->attribute));
    window.tensor = tensor::PadOp::create(builder, stage.loc, Type(),
                                          window.tensor, low, high, fill);
  }
  if (slices) {
    SmallVector<OpFoldResult> strides(spans.size(), builder.getIndexAttr(1));
    window.tensor = tensor::ExtractSliceOp::create(
        builder, stage.loc, window.tensor, offsets, sizes, strides);
  }
  return window;
}
