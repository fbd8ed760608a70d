//===- Preparing.cpp - Stages that run once, for the weights --------------===//

#include "Preparing.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "refold/Analysis/Constants.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Weights.h"
#include "refold/Machine/Chip.h"
#include "refold/Target/Common/Interface.h"
#include "refold/Target/Common/MemoryPlan.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"

using namespace refold;

Value cpu::prepare(Operation *user, Stage stage) {
  ExprPool &pool = *stage.pool;
  auto preparation =
      Preparation::findOrCreate(user->getParentOfType<func::FuncOp>());
  stage.rewrite([&](Expr root) {
    return replace(root, [&](Expr part) {
      return part->isRead() ? pool.read(preparation.take(part->source),
                                        part->indices, part->attribute)
                            : nullptr;
    });
  });

  OpBuilder builder(preparation.getExit());
  Output &output = stage.outputs[0];
  auto shape = llvm::map_to_vector(output.indices, [&](AffineExpr index) {
    return stage.staticExtents()[*asAxis(index)];
  });
  auto buffer = memref::AllocOp::create(
      builder, stage.loc, MemRefType::get(shape, output.value->type));
  output.buffer = buffer;
  // Building gives equal stages one normal form.
  StageOp op = stage.build(builder);
  Stage ours(pool, op);
  for (StageOp other : preparation.getFunction().getOps<StageOp>()) {
    if (other == op || other.getOutputs().size() != 1 ||
        other.getOutputs()[0].getType() != buffer.getType() ||
        !other->hasAttr(preparedName))
      continue;
    Stage theirs(pool, other);
    if (theirs.roots() == ours.roots() &&
        theirs.staticExtents() == ours.staticExtents() &&
        theirs.outputs[0].indices == ours.outputs[0].indices) {
      op.erase();
      buffer.erase();
      return preparation.give(other.getOutputs()[0]);
    }
  }
  // The function's other stages may write to a buffer that is used again.
  op->setAttr(preparedName, builder.getUnitAttr());
  return preparation.give(buffer);
}

void cpu::spreadCopies(RewriterBase &rewriter, func::FuncOp function) {
  constexpr int64_t taskBytes = 1 << 20, leastRows = 16;
  for (StageOp op : llvm::to_vector(function.getOps<StageOp>())) {
    ExprPool pool(op.getContext());
    Stage stage(pool, op);
    SmallVector<int64_t> extents = stage.staticExtents();
    if (stage.reduces() || extents.size() < 2 ||
        ShapedType::isDynamicShape(extents) || stage.schedule)
      continue;
    // A matrix may be transposed, in squares as wide as a vector.
    double rowBytes = volumeOf(stage, stage.allAxes() & ~axisBit(0)) *
                      bytesOf(stage.outputs[0].value->type);
    int64_t step = llvm::alignTo(uint64_t(std::ceil(taskBytes / rowBytes)),
                                 extents.size() == 2 ? leastRows : 1);
    if (step >= extents[0])
      continue;
    rewriter.setInsertionPoint(op);
    auto loop = LoopOp::create(rewriter, stage.loc, stage.axes[0].extent, step,
                               /*parallel=*/true, ValueRange());
    rewriter.setInsertionPointToStart(loop.getBody());
    SmallVector<Axis> axes = stage.axes;
    axes[0].extent = loop.getSize(0);
    Indices shifted = stage.identity();
    shifted[0] = shifted[0] + pool.symbol(loop.getOffset(0));
    stage.reindex(axes, shifted);
    stage.build(rewriter);
    YieldOp::create(rewriter, stage.loc, ValueRange());
    rewriter.eraseOp(op);
  }
}

/// Puts each argument at the position that its weight has in `user`, so that
/// both functions can be given the same inputs. Returns those positions.
static SmallVector<int64_t> alignArguments(Preparation preparation) {
  func::FuncOp function = preparation.getFunction();
  Block &body = function.front();
  unsigned count = body.getNumArguments();
  auto unread = MemRefType::get({}, Builder(function).getI8Type());
  SmallVector<int64_t> sources;
  for (BlockArgument old : llvm::to_vector(body.getArguments())) {
    unsigned source = sources.emplace_back(preparation.getSource(old));
    while (body.getNumArguments() <= count + source)
      body.addArgument(unread, function.getLoc());
    body.getArgument(count + source).setType(old.getType());
    old.replaceAllUsesWith(body.getArgument(count + source));
  }
  body.eraseArguments(0, count);
  function.removeArgAttrsAttr();
  llvm::sort(sources);
  return sources;
}

/// Covers the constants that `function` reads.
static std::string hashOf(func::FuncOp function) {
  llvm::BLAKE3 hash;
  std::string text;
  llvm::raw_string_ostream os(text);
  function.print(os, OpPrintingFlags().useLocalScope().assumeVerified());
  function.walk([&](memref::GetGlobalOp op) {
    ArrayRef<char> bytes = storedBytesOf(constantIn(op));
    hash.update(StringRef(bytes.data(), bytes.size()));
    if (bytes.empty())
      os << constantIn(op);
  });
  hash.update(text);
  return llvm::toHex(hash.final<16>());
}

LogicalResult cpu::joinPrepared(func::FuncOp user, Preparation preparation) {
  func::FuncOp function = preparation.getFunction();
  func::ReturnOp exit = preparation.getExit();
  auto prepared = llvm::to_vector(preparation.getPrepared());
  SmallVector<int64_t> offsets{0};
  SetVector<memref::AllocOp> buffers;
  for (auto [argument, result] : llvm::zip(prepared, exit.getOperands())) {
    auto type = dyn_cast<MemRefType>(argument.getType());
    memref::AllocOp buffer = findResultBuffer(result);
    if (type != result.getType() || !buffer || !buffers.insert(buffer) ||
        !type.hasStaticShape() || !type.getLayout().isIdentity() ||
        !type.getElementType().isIntOrIndexOrFloat())
      return exit.emitOpError("must prepare static, dense buffers of its own");
    offsets.push_back(
        llvm::alignTo(offsets.back() + uint64_t(bytesIn(argument)), lineBytes));
  }

  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  auto type = MemRefType::get(offsets.back(), builder.getI8Type());
  auto replaceWithView = [&](Value old, Value block, int64_t offset,
                             ValueRange sizes) {
    old.replaceAllUsesWith(memref::ViewOp::create(
        builder, old.getType(), block,
        arith::ConstantIndexOp::create(builder, offset), sizes));
  };
  Value block = memref::AllocOp::create(builder, type);
  auto own = buffers.takeVector();
  for (auto [buffer, offset] : llvm::zip(own, offsets)) {
    builder.setInsertionPoint(buffer);
    replaceWithView(buffer, block, offset, buffer.getDynamicSizes());
  }
  for (memref::AllocOp buffer : own)
    buffer.erase();
  exit->setOperands(block);
  SmallVector<int64_t> sources = alignArguments(preparation);
  function.setType(
      builder.getFunctionType(function.front().getArgumentTypes(), type));

  unsigned given = user.getNumArguments() - prepared.size();
  (void)user.insertArgument(given, type, nullptr, user.getLoc());
  builder.setInsertionPointToStart(&user.front());
  for (auto [argument, offset] : llvm::zip(prepared, offsets)) {
    replaceWithView(argument, user.getArgument(given), offset, {});
    (void)user.eraseArgument(given + 1);
  }
  Preparation::forget(user);

  auto replaced = llvm::filter_to_vector(
      sources, [&](int64_t n) { return user.getArgument(n).use_empty(); });
  Operation *module = user->getParentOp();
  module->setAttr(preparedBytesName, builder.getI64IntegerAttr(offsets.back()));
  module->setAttr(preparedHashName, builder.getStringAttr(hashOf(function)));
  module->setAttr(preparedFromName, builder.getDenseI64ArrayAttr(sources));
  module->setAttr(replacedWeightsName, builder.getDenseI64ArrayAttr(replaced));
  return success();
}
