//===- CountedLoops.cpp - Upstream's loops on tensors as refold.loop ------===//

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/ExtentProduct.h"
#include "refold/Analysis/Formula.h"
#include "refold/Analysis/Regions.h"
#include "refold/Conversion/Steps.h"
#include "refold/Dialect/Refold/Neighbours.h"

using namespace refold;

static bool canBeCarried(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return getElementTypeOrSelf(type).isSignlessIntOrIndexOrFloat() &&
         (!isa<ShapedType>(type) ||
          (tensor && !tensor.getEncoding() && tensor.getRank() < maxAxes));
}

/// Whether `body` computes on whole tensors, and leaves their shapes alone. A
/// loop over single elements is faster as it is.
static bool stepsOnTensors(Block &body, ValueRange inits, ValueRange carried) {
  Operation *loop = body.getParentOp();
  auto touches = [](Operation *op) {
    return op->getNumRegions() == 0 && touchesMemory(op);
  };
  if (inits.empty() || !llvm::all_of(inits.getTypes(), canBeCarried) ||
      !anyOp(loop, llvm::IsaPred<StageOp>) || anyOp(loop, touches))
    return false;
  return llvm::all_of(
      llvm::zip(inits, carried, body.getTerminator()->getOperands()),
      [&](auto tensors) {
        auto [init, before, after] = tensors;
        auto type = dyn_cast<ShapedType>(init.getType());
        if (!type || type.hasStaticShape())
          return true;
        while (auto insert =
                   after.template getDefiningOp<tensor::InsertSliceOp>())
          after = insert.getDest();
        auto isKept = [&](int64_t dim) {
          return !type.isDynamicDim(dim) ||
                 ExtentProduct().times(after, dim) ==
                     ExtentProduct().times(init, dim);
        };
        return after == before ||
               (after.template getDefiningOp<StageOp>() &&
                llvm::all_of(llvm::seq(type.getRank()), isKept));
      });
}

/// The number of values from `first` up to, but not including, `end`.
static OpFoldResult createLength(OpBuilder &builder, Location loc, Expr first,
                                 Expr end, Expr stride) {
  ExprPool &pool = *first->pool;
  Expr span = pool.apply<arith::SubIOp>({end, first});
  OpFoldResult length = getAsOpFoldResult(createScalar(
      builder, loc, pool.apply<arith::CeilDivSIOp>({span, stride})));
  if (auto value = dyn_cast<Value>(length);
      value && value.getDefiningOp<tensor::DimOp>())
    return length;
  return getAsOpFoldResult(builder.createOrFold<arith::MaxSIOp>(
      loc, getValueOrCreateConstantIndexOp(builder, loc, length),
      arith::ConstantIndexOp::create(builder, loc, 0)));
}

static Expr castInteger(Expr value, Type type) {
  return value->type == type
             ? value
             : value->pool->apply<arith::IndexCastOp>(type, {value});
}

/// Replaces `old` with a loop that carries `inits` while a counter runs from
/// `first` to `end`. `enter` gives the arguments of `body`, from the counter
/// and the carried values.
static void replaceLoop(PatternRewriter &rewriter, Operation *old, Block &body,
                        ValueRange inits, Expr first, Expr end, Expr stride,
                        function_ref<void(Expr, SmallVector<Value> &)> enter) {
  ExprPool &pool = *first->pool;
  Location loc = old->getLoc();
  Type index = rewriter.getIndexType(), counterType = first->type;
  for (Expr *bound : {&first, &end, &stride})
    *bound =
        pool.outside(createScalar(rewriter, loc, castInteger(*bound, index)));

  // A scalar travels as a tensor of no dimensions.
  auto wrap = [&](Value value) {
    return isa<TensorType>(value.getType())
               ? value
               : createFill(rewriter, loc, {}, pool.outside(value));
  };
  auto unwrap = [&](ValueRange tensors) {
    SmallVector<Value> values = tensors;
    for (auto [value, type] : llvm::zip(values, old->getResultTypes()))
      if (!isa<TensorType>(type))
        value = tensor::ExtractOp::create(rewriter, loc, value, ValueRange());
    return values;
  };
  OpFoldResult length = createLength(rewriter, loc, first, end, stride);
  auto loop =
      LoopOp::create(rewriter, loc, length, /*steps=*/1,
                     /*parallel=*/false, llvm::map_to_vector(inits, wrap));

  rewriter.setInsertionPointToEnd(loop.getBody());
  Expr counter = pool.apply<arith::AddIOp>(
      {first,
       pool.apply<arith::MulIOp>({pool.outside(loop.getOffset(0)), stride})});
  SmallVector<Value> arguments = unwrap(loop.getCarried());
  enter(castInteger(counter, counterType), arguments);
  Operation *yield = body.getTerminator();
  rewriter.mergeBlocks(&body, loop.getBody(), arguments);
  rewriter.setInsertionPoint(yield);
  rewriter.replaceOpWithNewOp<YieldOp>(
      yield, llvm::map_to_vector(yield->getOperands(), wrap));
  rewriter.setInsertionPointAfter(loop);
  rewriter.replaceOp(old, unwrap(loop.getResults()));
}

static LogicalResult convertFor(scf::ForOp op, PatternRewriter &rewriter) {
  if (op.getUnsignedCmp() ||
      !stepsOnTensors(*op.getBody(), op.getInitArgs(), op.getRegionIterArgs()))
    return failure();
  ExprPool pool(op.getContext());
  replaceLoop(rewriter, op, *op.getBody(), op.getInitArgs(),
              pool.outside(op.getLowerBound()),
              pool.outside(op.getUpperBound()), pool.outside(op.getStep()),
              [&](Expr counter, SmallVector<Value> &arguments) {
                arguments.insert(arguments.begin(),
                                 createScalar(rewriter, op.getLoc(), counter));
              });
  return success();
}

/// A scalar, or a tensor of no dimensions, as an expression of the arguments of
/// `block` and of values from outside.
static Expr liftIn(ExprPool &pool, Block *block, Value value) {
  if (isa<TensorType>(value.getType()))
    return expand(pool.read(value, {}), [&](Expr read) {
      return Value(read->source).getParentBlock() == block;
    });
  Operation *op = value.getDefiningOp();
  if (auto extract = dyn_cast_or_null<tensor::ExtractOp>(op);
      extract && extract.getIndices().empty())
    return liftIn(pool, block, extract.getTensor());
  if (!op || op->getBlock() != block || !isScalarOp(op))
    return pool.outside(value);
  return liftOp(pool, op,
                [&](Value operand) { return liftIn(pool, block, operand); });
}

/// `value` with a `tensor.extract` for each of its reads.
static Expr extractReads(OpBuilder &builder, Location loc, Expr value) {
  return replace(value, [&](Expr part) -> Expr {
    if (!part->isRead())
      return nullptr;
    if (Expr known = lookThrough(part); known && known->isConstant())
      return known;
    return part->pool->outside(builder.createOrFold<tensor::ExtractOp>(
        loc, part->source, ValueRange()));
  });
}

/// while (i < n) { ..., i += c }  ->  loop
///
/// That is how JAX spells `scan` and `fori_loop`.
static LogicalResult convertWhile(scf::WhileOp op, PatternRewriter &rewriter) {
  Block *before = op.getBeforeBody(), *after = op.getAfterBody();
  if (!llvm::equal(op.getConditionOp().getArgs(), before->getArguments()) ||
      !llvm::all_of(llvm::make_pointer_range(*before), isMemoryEffectFree) ||
      !stepsOnTensors(*after, op.getInits(), after->getArguments()))
    return failure();
  ExprPool pool(op.getContext());
  Expr test = liftIn(pool, before, op.getConditionOp().getCondition());
  if (!test->is<arith::CmpIOp>())
    return failure();
  Expr own = test->operands[0], end = test->operands[1];
  if (test == compare(arith::CmpIPredicate::sgt, own, end))
    std::swap(own, end);
  else if (test != compare(arith::CmpIPredicate::slt, own, end))
    return failure();

  auto isScalar = [](Value value) {
    auto type = dyn_cast<ShapedType>(value.getType());
    return !type || type.getRank() == 0;
  };
  auto *counter = llvm::find_if(before->getArguments(), [&](Value argument) {
    return isScalar(argument) && liftIn(pool, before, argument) == own;
  });
  auto isInside = [&](Value value) {
    return value && op->isAncestor(value.getParentBlock()->getParentOp());
  };
  auto varies = [&](Expr part) {
    if (part->kind == ExprKind::Index)
      return llvm::any_of(pool.getSymbols(), [&](Value symbol) {
        return isInside(symbol) &&
               coefficientOf(part->indices[0], pool.symbol(symbol));
      });
    return isInside(part->source) || !part->indices.empty();
  };
  if (counter == before->args_end() || anyPart(end, varies))
    return failure();
  unsigned number = counter->getArgNumber();
  Expr current = liftIn(pool, after, after->getArgument(number)),
       next = liftIn(pool, after, op.getYieldOp().getOperand(number));
  // With any other stride, the counter could wrap past its end.
  Expr one = pool.constant(rewriter.getIntegerAttr(own->type, 1));
  if (next != pool.apply<arith::AddIOp>({current, one}))
    return failure();

  Location loc = op.getLoc();
  Expr first = liftIn(pool, /*block=*/nullptr, op.getInits()[number]);
  replaceLoop(rewriter, op, *after, op.getInits(),
              extractReads(rewriter, loc, first),
              extractReads(rewriter, loc, end), one,
              [&](Expr value, SmallVector<Value> &arguments) {
                arguments[number] = isa<TensorType>(arguments[number].getType())
                                        ? createFill(rewriter, loc, {}, value)
                                        : createScalar(rewriter, loc, value);
              });
  return success();
}

void refold::populateCountedLoopPatterns(RewritePatternSet &patterns) {
  patterns.add(convertFor);
  patterns.add(convertWhile);
}
