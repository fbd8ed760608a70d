//===- Accesses.cpp - Strides, reuse and buffers on a CPU -----------------===//

#include "Accesses.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace refold;

int64_t cpu::lanesOf(const Stage &stage, TargetAttr target) {
  // A total that is wider than its terms takes two registers.
  Exprs roots = stage.reduces() ? stage.terms() : stage.values();
  for (Expr &root : roots)
    if (stage.reduces() && root->is<arith::ExtFOp>())
      root = root->operands[0];
  // So does an integer of 64 bits that is reused, such as the label of a row.
  bool wide = anyPart(roots, [&](Expr part) {
    return part->type.isF64() || (part->isRead() && part->type.isInteger(64) &&
                                  part->axes == stage.allAxes());
  });
  // A float of 8 bits is widened by way of 16, which fill a register in twos.
  std::optional<ThinProduct> thin = matchThinProduct(stage);
  bool narrow = thin && !thin->rows && isCode(thin->matrix) &&
                isa<FloatType>(thin->matrix->type);
  return std::max<int64_t>(2, target.getVectorBits() / (wide     ? 64
                                                        : narrow ? 16
                                                                 : 32));
}

bool cpu::takesEveryOther(Expr read, unsigned axis,
                          const InnerDims &innerDims) {
  Indices halved;
  for (AffineExpr index : read->indices) {
    int64_t factor = coefficientOf(index, axis);
    if (factor % 2 != 0)
      return false;
    halved.push_back(read->pool->axis(axis) * (factor / 2));
  }
  return read->isRead() &&
         isContiguous(read->pool->read(read->source, halved), axis, innerDims);
}

Expr cpu::findTransposed(const Stage &stage, int vectorAxis) {
  if (vectorAxis < 0 || stage.reduces())
    return nullptr;
  Exprs accesses = placesOf(stage);
  accesses.append(readsOf(stage.values()));
  for (Expr access : accesses)
    if (access->uses(vectorAxis) && !isContiguous(access, vectorAxis) &&
        llvm::any_of(llvm::seq(stage.axes.size()),
                     [&](unsigned axis) { return isContiguous(access, axis); }))
      return access;
  return nullptr;
}

bool cpu::isLaidOut(Value buffer) {
  return buffer.getDefiningOp<memref::ReinterpretCastOp>();
}

/// Whether `read` moves along one of `axes` by a stride that is dynamic, or
/// that `matches`. A buffer that was laid out has no bad strides.
static bool anyStride(Expr read, AxisSet axes,
                      function_ref<bool(int64_t)> matches) {
  auto type = cast<MemRefType>(read->source.getType());
  return !cpu::isLaidOut(read->source) &&
         llvm::any_of(
             llvm::zip(read->indices, type.getStridesAndOffset().first),
             [&](auto dim) {
               auto [index, stride] = dim;
               return (read->pool->index(index)->axes & axes) &&
                      (ShapedType::isDynamic(stride) || matches(stride));
             });
}

bool cpu::isSpreadOut(Expr read, AxisSet along) {
  constexpr int64_t farElements = 512;
  return anyStride(read, along,
                   [](int64_t stride) { return stride >= farElements; });
}

constexpr int64_t pageBytes = 4096;

bool cpu::fallsInOneSet(Expr read, AxisSet along) {
  return anyStride(read, along, [&](int64_t stride) {
    return stride % (pageBytes / bytesOf(read->type)) == 0;
  });
}

bool cpu::fallsInFewSets(Expr read, AxisSet along, int64_t wanted) {
  return anyStride(read, along, [&](int64_t stride) {
    int64_t step = std::gcd<int64_t>(stride * bytesOf(read->type), pageBytes);
    return step > lineBytes * 4 && pageBytes / step < wanted;
  });
}

Value cpu::createBuffer(OpBuilder &builder, Location loc, Type element,
                        ArrayRef<OpFoldResult> extents,
                        ArrayRef<unsigned> order) {
  int64_t line =
      std::max<int64_t>(1, lineBytes / DataLayout().getTypeSize(element));
  SmallVector<OpFoldResult> strides(extents.size());
  OpFoldResult size = builder.getIndexAttr(1);
  for (unsigned dim : llvm::reverse(order)) {
    std::optional<int64_t> bound = boundOf(extents[dim]),
                           stride = getConstantIntValue(size);
    if (stride && *stride > line)
      size = builder.getIndexAttr(*(stride = llvm::alignTo(*stride, line)));
    if (stride && *stride % (8 * line) == 0)
      size = builder.getIndexAttr(*(stride = *stride + line));
    strides[dim] = size;
    OpFoldResult room = bound ? builder.getIndexAttr(*bound) : extents[dim];
    size = getAsOpFoldResult(builder.createOrFold<arith::MulIOp>(
        loc, getValueOrCreateConstantIndexOp(builder, loc, size),
        getValueOrCreateConstantIndexOp(builder, loc, room)));
  }
  Value storage = memref::AllocOp::create(builder, loc, size, element);
  return memref::ReinterpretCastOp::create(
      builder, loc, storage, builder.getIndexAttr(0), extents, strides);
}

/// Whether `loop` changes nothing that `value` depends on.
static bool isInvariant(LoopOp loop, const Stage &stage, Expr value) {
  auto isInside = [&](Value v) {
    return loop.getRegion().isAncestor(v.getParentRegion());
  };
  auto mayWrite = [&](Operation *user, Value buffer) {
    auto other = dyn_cast<StageOp>(user);
    return other ? loop->isAncestor(user) &&
                       llvm::is_contained(other.getOutputs(), buffer)
                 : !isa<memref::DimOp, memref::LoadOp>(user);
  };
  auto changes = [&](Expr part) {
    for (auto [position, symbol] : llvm::enumerate(stage.pool->getSymbols()))
      for (AffineExpr index : part->indices)
        if (index.isFunctionOfSymbol(position) && isInside(symbol))
          return true;
    Value source = part->source;
    if (!source || isInside(source))
      return bool(source);
    // Only an argument or a whole buffer has no other name.
    Operation *maker = source.getDefiningOp();
    if (auto view = dyn_cast_or_null<memref::ReinterpretCastOp>(maker))
      maker = view.getSource().getDefiningOp();
    if (!isa<MemRefType>(source.getType()))
      return false;
    if (!maker &&
        isa<FunctionOpInterface>(source.getParentRegion()->getParentOp()))
      return llvm::any_of(source.getUsers(), [&](Operation *user) {
        return loop->isAncestor(user) && mayWrite(user, source);
      });
    return !isa_and_nonnull<memref::AllocOp, memref::GetGlobalOp>(maker) ||
           llvm::any_of(source.getUsers(), [&](Operation *user) {
             return mayWrite(user, source);
           });
  };
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (value->uses(position) && isa<Value>(axis.extent) &&
        isInside(cast<Value>(axis.extent)))
      return false;
  return !anyPart(value, changes);
}

LoopOp cpu::findInvariantLoop(StageOp op, const Stage &stage, Expr value) {
  auto loop = op->getParentOfType<LoopOp>();
  return loop && !loop.getParallel() && isInvariant(loop, stage, value)
             ? loop
             : nullptr;
}

LoopOp cpu::findInvariantTask(StageOp op, const Stage &stage, Expr value) {
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  return loop && loop.getParallel() && isInvariant(loop, stage, value)
             ? loop
             : nullptr;
}

SmallVector<cpu::Window> cpu::findWindows(const Stage &stage, Expr part,
                                          int vectorAxis) {
  ExprPool &pool = *stage.pool;
  Expr read = part;
  while (read->is<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp>())
    read = read->operands[0];
  SmallVector<Window> windows;
  for (auto [dim, index] : llvm::enumerate(read->indices)) {
    AxisSet axes = pool.index(index)->axes;
    auto meets = [&](AffineExpr other) {
      return pool.index(other)->axes & axes;
    };
    if (!read->isRead() || llvm::popcount(axes) < 2 ||
        llvm::count_if(read->indices, meets) > 1 ||
        !llvm::is_contained(
            {0, 1}, vectorAxis < 0 ? 0 : coefficientOf(index, vectorAxis)))
      continue;
    Stage largest = stage;
    for (Axis &axis : largest.axes)
      if (std::optional<int64_t> bound = boundOf(axis.extent))
        axis.extent = getAsIndexOpFoldResult(pool.getContext(),
                                             std::max<int64_t>(*bound, 1));
    auto [least, greatest] = extremesOf(index, largest);
    auto span =
        dyn_cast<AffineConstantExpr>(pool.simplify(greatest - least + 1));
    if (span && span.getValue() < volumeOf(stage, axes))
      windows.push_back({unsigned(dim), least, span.getValue()});
  }
  return windows;
}

double cpu::reuseOf(StageOp op, const Stage &stage, Expr part, int vectorAxis) {
  double reuse = volumeOf(stage, stage.allAxes() & ~part->axes);
  for (const Window &window : findWindows(stage, part, vectorAxis))
    reuse *=
        volumeOf(
            stage,
            stage.pool->index(readsOf(part)[0]->indices[window.dim])->axes) /
        window.span;
  if (LoopOp loop = findInvariantLoop(op, stage, part))
    reuse *= tripsOf(loop);
  return reuse;
}
