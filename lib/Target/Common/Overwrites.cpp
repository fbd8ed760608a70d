//===- Overwrites.cpp - Results in the memory of arguments ----------------===//

#include "Overwrites.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Dialect/Refold/Bufferization.h"
#include "refold/Dialect/Refold/Stage.h"

using namespace refold;

constexpr StringLiteral overwritesName = "refold.overwrites";

bool refold::hasOverwrites(func::FuncOp function) {
  return !function.isExternal() &&
         llvm::any_of(llvm::seq(function.getNumResults()), [&](unsigned n) {
           return function.getResultAttr(n, overwritesName);
         });
}

/// The first op in the function that uses `buffer`, if there is one.
static Operation *findFirstUser(memref::AllocOp buffer) {
  Operation *first = nullptr;
  buffer->getBlock()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (isa<memref::DimOp>(op) ||
        !llvm::is_contained(op->getOperands(), buffer.getResult()))
      return WalkResult::advance();
    first = op;
    return WalkResult::interrupt();
  });
  return first;
}

/// Whether all that `user` reads of its operand, it reads before `limit` runs.
static bool endsBefore(Operation *user, Operation *limit) {
  if (isa<memref::DimOp>(user))
    return true;
  if (isa<ViewLikeOpInterface>(user))
    return llvm::all_of(user->getUsers(), [&](Operation *next) {
      return endsBefore(next, limit);
    });
  Operation *around = limit->getBlock()->findAncestorOpInBlock(*user);
  return around->isBeforeInBlock(limit) &&
         !user->hasTrait<OpTrait::IsTerminator>() &&
         llvm::none_of(user->getResultTypes(), llvm::IsaPred<BaseMemRefType>);
}

/// Whether `read` stays within the elements that `write` covers.
static bool staysWithin(const Stage &reader, Expr read, const Stage &writer,
                        const Output &write) {
  for (auto [own, other] : llvm::zip_equal(read->indices, write.indices))
    if (extremesOf(own, reader) != extremesOf(other, writer))
      return false;
  return true;
}

/// Whether `user` reads only elements of `argument` that `writer` has yet to
/// write to `result`, in the same task.
static bool readsAhead(Operation *user, Value argument, StageOp writer,
                       Value result) {
  if (!isa<StageOp>(user) || user->getBlock() != writer->getBlock() ||
      writer->isBeforeInBlock(user))
    return false;
  ExprPool pool(user->getContext());
  Stage reading(pool, cast<StageOp>(user)), writing(pool, writer);
  const Output &write = *llvm::find_if(
      writing.outputs, [&](const Output &o) { return o.buffer == result; });
  return !anyPart(reading.roots(), [&](Expr part) {
    if (part->source != argument)
      return false;
    if (!part->isRead())
      return true;
    return user == writer ? writing.reduces() || part->indices != write.indices
                          : !staysWithin(reading, part, writing, write);
  });
}

/// Whether each element of `argument` is read for the last time before the same
/// element of `result` is first written.
static bool mayShare(Value argument, memref::AllocOp result) {
  auto writer = dyn_cast_or_null<StageOp>(findFirstUser(result));
  if (!writer || !llvm::is_contained(writer.getOutputs(), result.getResult()))
    return false;
  // The tasks of a parallel loop each write a slice of their own, once.
  Operation *top = result->getBlock()->findAncestorOpInBlock(*writer);
  auto loop = dyn_cast<LoopOp>(writer->getParentOp());
  bool writesOnce = top == writer || (top == loop && loop.getParallel());
  return llvm::all_of(argument.getUsers(), [&](Operation *user) {
    return endsBefore(user, top) ||
           (writesOnce && readsAhead(user, argument, writer, result));
  });
}

/// Checks at run time that `a` and `b` have the same shape.
static void assertSameShape(OpBuilder &builder, Value a, Value b) {
  Location loc = b.getLoc();
  for (auto [own, other] :
       llvm::zip_equal(extentsOf(builder, a), extentsOf(builder, b)))
    if (own != other)
      cf::AssertOp::create(
          builder, loc,
          arith::CmpIOp::create(
              builder, loc, arith::CmpIPredicate::eq,
              getValueOrCreateConstantIndexOp(builder, loc, own),
              getValueOrCreateConstantIndexOp(builder, loc, other)),
          "a result must have the shape of the input that it overwrites");
}

/// Whether `op` only copies elements of `buffer` onto themselves.
static bool copiesOntoItself(Operation *op, Value buffer) {
  if (!isa<StageOp>(op))
    return false;
  ExprPool pool(op->getContext());
  Stage stage(pool, cast<StageOp>(op));
  return llvm::all_of(stage.outputs, [&](const Output &output) {
    return output.buffer == buffer &&
           output.value == pool.read(buffer, output.indices);
  });
}

static Overwrite share(RewriterBase &rewriter, Value argument,
                       OpOperand &result) {
  Value computed = result.get();
  auto own = computed.getDefiningOp<memref::AllocOp>();
  bool isInPlace = own && mayShare(argument, own);
  if (isInPlace)
    rewriter.setInsertionPointAfter(own);
  else
    rewriter.setInsertionPoint(result.getOwner());
  assertSameShape(rewriter, argument, computed);

  // Only the extents still come from the argument.
  rewriter.setInsertionPointToStart(argument.getParentBlock());
  auto type = cast<MemRefType>(computed.getType());
  SmallVector<Value> extents;
  for (int64_t dim : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dim))
      extents.push_back(
          memref::DimOp::create(rewriter, computed.getLoc(), argument, dim));
  auto shared =
      memref::AllocOp::create(rewriter, computed.getLoc(), type, extents);
  rewriter.replaceUsesWithIf(argument, shared, [](OpOperand &use) {
    return !isa<memref::DimOp>(use.getOwner());
  });

  if (isInPlace) {
    Operation *writer = findFirstUser(own);
    rewriter.replaceOp(own, shared);
    // A result that differs from the argument in a few rows starts as its copy.
    if (copiesOntoItself(writer, shared))
      rewriter.eraseOp(writer);
  } else {
    rewriter.setInsertionPoint(result.getOwner());
    createCopy(rewriter, computed.getLoc(), computed, shared);
    result.set(shared);
  }
  return {argument, shared};
}

LogicalResult refold::shareBuffers(RewriterBase &rewriter,
                                   func::FuncOp function,
                                   SmallVectorImpl<Overwrite> &overwrites) {
  auto exit = dyn_cast<func::ReturnOp>(function.front().back());
  if (!exit)
    return function.emitError("a kernel's control flow must be structured");
  for (auto [number, result] : llvm::enumerate(exit->getOpOperands())) {
    Attribute given = function.removeResultAttr(
        number, rewriter.getStringAttr(overwritesName));
    if (!given)
      continue;
    auto position = dyn_cast<IntegerAttr>(given);
    if (!position || position.getValue().uge(function.getNumArguments()))
      return function.emitError("result ")
             << number << " overwrites " << given << ", which is no input";
    Value argument = function.getArgument(position.getValue().getZExtValue());
    auto type = dyn_cast<MemRefType>(argument.getType());
    if (!type ||
        result.get().getType() !=
            MemRefType::get(type.getShape(), type.getElementType()) ||
        !type.getElementType().isSignlessIntOrIndexOrFloat())
      return function.emitError("result ")
             << number << " and the input that it overwrites must be tensors "
             << "of one type";
    if (llvm::is_contained(
            llvm::map_range(overwrites, std::mem_fn(&Overwrite::argument)),
            argument))
      return function.emitError("two results overwrite input ")
             << position.getValue().getZExtValue();
    overwrites.push_back(share(rewriter, argument, result));
  }
  return success();
}

void refold::copyUnlessShared(OpBuilder &builder, Overwrite overwrite) {
  auto [argument, result] = overwrite;
  Location loc = result.getLoc();
  builder.setInsertionPointAfter(result);
  Value from =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, loc, argument);
  Value to =
      memref::ExtractAlignedPointerAsIndexOp::create(builder, loc, result);
  auto branch = scf::IfOp::create(
      builder, loc,
      arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::ne, from, to),
      /*withElseRegion=*/false);
  builder.setInsertionPointToStart(branch.thenBlock());
  createCopy(builder, loc, argument, result);
}
