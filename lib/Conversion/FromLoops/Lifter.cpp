//===- Lifter.cpp - Scalars, loads and stores of a nest -------------------===//

#include "Lifter.h"
#include "Views.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "refold/Analysis/Effects.h"
#include "refold/Conversion/Terms.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace refold;
using namespace refold::nests;

static bool isScalar(Type type) { return type.isSignlessIntOrIndexOrFloat(); }

Summary Lifter::run() {
  lift(nest);
  return summary;
}

Expr Lifter::valueOf(Value scalar) {
  if (Expr value = values.lookup(scalar))
    return value;
  if (Expr value = known.lookup(scalar))
    return value;
  // The rest of a nest that has been refused needs stand-ins.
  return dataflow.refusal ? zeroOf(pool, scalar.getType())
                          : integers.outside(scalar);
}

Exprs Lifter::valuesOf(ValueRange scalars) {
  return llvm::map_to_vector<2>(scalars,
                                [&](Value scalar) { return valueOf(scalar); });
}

Exprs Lifter::valuesOf(AffineMap map, ValueRange operands) {
  return applyMap(pool, map, valuesOf(operands));
}

Expr Lifter::share(Expr value, Location loc) {
  if (value->isLeaf() || !anyPart(value, [&](Expr part) {
        return formulas.readBy(part) != nullptr;
      }))
    return value;
  return formulas
      .add(Formula::Kind::Map, loc, domain.extents, value->type, value)
      .here();
}

/// Whether `value` is stored in an array, or used in a loop further in.
static bool isWorthSharing(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    if (isa<memref::StoreOp, affine::AffineStoreOp>(user) &&
        user->getOperand(0) == value) {
      auto type = cast<MemRefType>(user->getOperand(1).getType());
      return !type.hasStaticShape() || type.getNumElements() > 1;
    }
    for (; user->getBlock() != value.getParentBlock();
         user = user->getParentOp())
      if (isa<LoopLikeOpInterface>(user->getParentOp()))
        return true;
    return false;
  });
}

void Lifter::define(ValueRange results, ArrayRef<Expr> exprs) {
  for (auto [result, value] : llvm::zip(results, exprs))
    values[result] =
        isWorthSharing(result) ? share(value, result.getLoc()) : value;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Memory::Element Lifter::locate(Value array, ArrayRef<Expr> indices,
                               Location loc) {
  Operation *source = rootOf(array).getDefiningOp();
  if (source && nest->isAncestor(source) &&
      !isa<memref::AllocOp, memref::AllocaOp, memref::GetGlobalOp>(source))
    dataflow.refuse(loc, "the subscripts of '" +
                             source->getName().getStringRef() +
                             "' cannot be traced to its buffer");
  if (dataflow.refusal)
    return {};
  Memory::Element element = memory.locate(
      array, indices, domain, [&](Value scalar) { return valueOf(scalar); },
      loc);
  if (element.buffer && isa<MemRefType>(array.getType()) &&
      llvm::is_contained(memory.getRoots(), element.buffer->root))
    accessed.insert(element.buffer->root);
  return element;
}

Expr Lifter::load(const Memory::Element &element, Type type, Location loc) {
  if (dataflow.refusal)
    return zeroOf(pool, type);
  Read read =
      dataflow.createRead(*element.buffer, domain, element.indices, loc);
  read.isInSource = true;
  dataflow.append(summary, {{read}, {}}, domain);
  return read.result->value ? read.result->value : read.result->here();
}

void Lifter::store(const Memory::Element &element, Expr value, Location loc) {
  if (!llvm::all_of(element.indices, asAffine))
    dataflow.refuse(loc, "a subscript of a store is not linear in the "
                         "induction variables");
  if (dataflow.refusal)
    return;
  if (accessed.contains(element.buffer->root))
    written.insert(element.buffer->root);
  if (!llvm::all_of(element.buffer->extents,
                    [](AffineExpr extent) { return extent == 1; }))
    value = share(value, loc);
  Write write{element.buffer,
              loc,
              domain.extents,
              pool.boolean(true),
              llvm::map_to_vector<4>(element.indices, asAffine),
              value};
  dataflow.append(summary, {{}, {write}}, domain);
}

Expr Lifter::load(Value array, ArrayRef<Expr> indices, Location loc) {
  return load(locate(array, indices, loc), getElementTypeOrSelf(array), loc);
}

void Lifter::store(Value array, ArrayRef<Expr> indices, Expr value,
                   Location loc) {
  store(locate(array, indices, loc), value, loc);
}

Expr Lifter::extentOf(Value array, unsigned dim, Location loc) {
  auto type = cast<ShapedType>(array.getType());
  if (!type.isDynamicDim(dim))
    return literal(pool, type.getDimSize(dim));
  Operation *op = array.getDefiningOp();
  if (!op || !nest->isAncestor(op))
    return pool.index(integers.extentOf(array, dim));
  if (isa<memref::CastOp>(op) && isa<MemRefType>(op->getOperand(0).getType()))
    return extentOf(op->getOperand(0), dim, loc);
  if (auto slice = dyn_cast<memref::SubViewOp>(op))
    return valueOf(slice.getSizes()[type.getDynamicDimIndex(dim)]);
  if (isa<memref::AllocOp, memref::AllocaOp>(op))
    return valueOf(op->getOperand(type.getDynamicDimIndex(dim)));
  dataflow.refuse(loc, "the extents of a view are not known");
  return literal(pool, 0);
}

void Lifter::liftAllocation(Operation *op) {
  Value root = op->getResult(0);
  Indices extents;
  for (unsigned dim : llvm::seq(cast<MemRefType>(root.getType()).getRank())) {
    AffineExpr extent =
        asAffine(integers.asIndex(extentOf(root, dim, op->getLoc()), domain,
                                  Wrapping::Checked, op->getLoc()));
    if (!extent)
      return dataflow.refuse(op->getLoc(), "the size of a buffer is data");
    extents.push_back(greatestOf(pool, extent, domain.extents));
  }
  memory.declare(root, extents);
}

void Lifter::liftCopy(Value from, Value to, Location loc) {
  SmallVector<Range> ranges;
  for (unsigned dim : llvm::seq(cast<MemRefType>(to.getType()).getRank()))
    ranges.push_back({literal(pool, 0), extentOf(to, dim, loc), 1});
  liftLoops({}, loc, ranges, {}, [&](ArrayRef<Expr> point, ArrayRef<Expr>) {
    store(to, point, load(from, point, loc), loc);
    return Exprs();
  });
}

void Lifter::lift(linalg::LinalgOp op) {
  Location loc = op.getLoc();
  Exprs extents;
  for (Value operand : op->getOperands())
    if (auto type = dyn_cast<ShapedType>(operand.getType()))
      for (unsigned dim : llvm::seq(type.getRank()))
        extents.push_back(extentOf(operand, dim, loc));
  SmallVector<Range> ranges;
  for (Expr extent : applyMap(pool, op.getShapesToLoopsMap(), extents))
    ranges.push_back({literal(pool, 0), extent, 1});

  Block &body = *op.getBlock();
  liftLoops({}, loc, ranges, {}, [&](ArrayRef<Expr> point, ArrayRef<Expr>) {
    auto indicesOf = [&](OpOperand &operand) {
      return applyMap(pool, op.getMatchingIndexingMap(&operand), point);
    };
    Exprs arguments;
    for (OpOperand &operand : op->getOpOperands())
      arguments.push_back(op.isScalar(&operand)
                              ? valueOf(operand.get())
                              : load(operand.get(), indicesOf(operand), loc));
    body.walk(
        [&](linalg::IndexOp index) { values[index] = point[index.getDim()]; });
    for (auto [init, value] :
         llvm::zip(op.getDpsInitsMutable(), lift(body, arguments)))
      store(init.get(), indicesOf(init), value, loc);
    return Exprs();
  });
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

void Lifter::liftScalar(Operation *op) {
  Value result = op->getResult(0);
  if (isa<arith::ConstantOp>(op))
    return define(result, pool.outside(result));
  // These stand for what C leaves uninitialized.
  if (llvm::is_contained({"llvm.mlir.undef", "llvm.mlir.poison", "ub.poison"},
                         op->getName().getStringRef()))
    return define(result, zeroOf(pool, result.getType()));
  Exprs operands = valuesOf(op->getOperands());
  bool divides =
      isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp,
          arith::CeilDivSIOp, arith::CeilDivUIOp, arith::FloorDivSIOp>(op);
  if (!isObservablyFree(op) && !divides)
    return dataflow.refuse(op->getLoc(),
                           "'" + op->getName().getStringRef() +
                               "' may not run where the source does not");
  // A stage also computes what the source skips, which must not trap.
  if (!isObservablyFree(op))
    operands[1] = select(both(domain.guard, isNonEmpty(pool, domain.extents)),
                         operands[1],
                         pool.constant(IntegerAttr::get(result.getType(), 1)));
  if (isa<arith::SelectOp>(op))
    operands[0] = integers.asTest(operands[0], domain, op->getLoc());
  define(result, integers.apply(op, operands));
}

static bool isScalarOrArray(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return isScalar(isa<MemRefType>(type) || (tensor && !tensor.getEncoding())
                      ? getElementTypeOrSelf(type)
                      : type);
}

void Lifter::lift(Operation *op) {
  Location loc = op->getLoc();
  auto refuse = [&](StringRef why) {
    dataflow.refuse(loc, "'" + op->getName().getStringRef() + "' " + why);
  };
  if (!llvm::all_of(op->getOperandTypes(), isScalarOrArray) ||
      !llvm::all_of(op->getResultTypes(), isScalarOrArray))
    return refuse("has a type that is no scalar, and no array of scalars");
  if (op->getNumRegions() && !llvm::all_of(op->getResultTypes(), isScalar))
    return refuse("yields an array");

  TypeSwitch<Operation *>(op)
      .Case<affine::AffineForOp, scf::ForOp>([&](auto) { liftFor(op); })
      .Case<affine::AffineParallelOp, affine::AffineIfOp, scf::ParallelOp,
            scf::ForallOp>([&](auto control) { lift(control); })
      .Case([&](linalg::LinalgOp structured) { lift(structured); })
      .Case([&](scf::IfOp branch) {
        liftBranches(op, valueOf(branch.getCondition()));
      })
      .Case<scf::ExecuteRegionOp, memref::AllocaScopeOp>([&](auto) {
        if (!op->getRegion(0).hasOneBlock())
          return refuse("has unstructured control flow");
        define(op->getResults(), lift(op->getRegion(0).front(), {}));
      })
      .Case<memref::LoadOp, tensor::ExtractOp>([&](auto read) {
        define(op->getResults(),
               load(op->getOperand(0), valuesOf(read.getIndices()), loc));
      })
      .Case([&](affine::AffineLoadOp read) {
        define(op->getResults(),
               load(read.getMemRef(),
                    valuesOf(read.getMap(), read.getIndices()), loc));
      })
      .Case([&](memref::StoreOp write) {
        store(write.getMemRef(), valuesOf(write.getIndices()),
              valueOf(write.getValue()), loc);
      })
      .Case([&](affine::AffineStoreOp write) {
        store(write.getMemRef(), valuesOf(write.getMap(), write.getIndices()),
              valueOf(write.getValue()), loc);
      })
      .Case([&](memref::CopyOp copy) {
        liftCopy(copy.getSource(), copy.getTarget(), loc);
      })
      .Case<memref::DimOp, tensor::DimOp>([&](auto dim) {
        std::optional<int64_t> position = dim.getConstantIndex();
        if (!position || *position < 0 ||
            *position >= cast<ShapedType>(dim.getSource().getType()).getRank())
          return refuse("has no constant dimension");
        define(op->getResults(), extentOf(dim.getSource(), *position, loc));
      })
      .Case<memref::AllocOp, memref::AllocaOp>(
          [&](auto) { liftAllocation(op); })
      .Case([&](memref::DeallocOp free) {
        Operation *source = rootOf(free.getMemref()).getDefiningOp();
        if (!source || !nest->isAncestor(source))
          refuse("frees a buffer from outside the nest");
      })
      .Case<linalg::IndexOp, memref::GetGlobalOp, memref::PrefetchOp,
            affine::AffinePrefetchOp>([](auto) {})
      .Case([&](scf::WhileOp) { refuse("has no known trip count"); })
      .Default([&](Operation *) {
        if (isScalarOp(op))
          return liftScalar(op);
        // Views need no lifting, since each access is traced through them.
        if (op->getNumResults() != 1 ||
            rootOf(op->getResult(0)) == op->getResult(0))
          refuse("has no place in a formula");
      });
}

Exprs Lifter::lift(Block &block, ArrayRef<Expr> arguments) {
  for (auto [argument, value] : llvm::zip(block.getArguments(), arguments))
    values[argument] = value;
  for (Operation &op : block.without_terminator())
    if (!dataflow.refusal)
      lift(&op);
  for (Operation &op : block)
    if (isa<memref::AllocOp, memref::AllocaOp>(op))
      memory.release(op.getResult(0), summary);
  return valuesOf(block.getTerminator()->getOperands());
}
