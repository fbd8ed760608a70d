//===- Scalarize.cpp - refold-scalarize -----------------------------------===//

#include "Aggregates.h"
#include "FunctionUses.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "refold/Analysis/Effects.h"
#include "refold/Analysis/Footprint.h"

#define GEN_PASS_DEF_SCALARIZEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;

/// Whether a copy of `buffer`, made before the call, would serve as well.
static bool isOnlyRead(func::FuncOp function, Value buffer) {
  return !buffer.use_empty() &&
         llvm::all_of(buffer.getUsers(),
                      llvm::IsaPred<memref::LoadOp, affine::AffineLoadOp,
                                    vector::LoadOp, vector::TransferReadOp,
                                    affine::AffineVectorLoadOp>) &&
         llvm::none_of(function.getOps(), [&](Operation &op) {
           return Effects(&op).isOrdered || mayWrite(&op, buffer);
         });
}

/// The element that `load` reads, if its indices are constants.
static Value findElement(Operation *load, MemRefType type,
                         ValueRange elements) {
  if (!isa<memref::LoadOp, affine::AffineLoadOp>(load) ||
      elements.size() != size_t(type.getNumElements()))
    return {};
  int64_t number = 0;
  auto indices = getIndices(load);
  for (auto [index, extent] : llvm::zip_equal(*indices, type.getShape())) {
    Bounds bounds = index.getBounds();
    if (bounds.min != bounds.max || bounds.min < 0 || bounds.min >= extent)
      return {};
    number = number * extent + bounds.min;
  }
  return elements[number].getType() == type.getElementType() ? elements[number]
                                                             : Value();
}

/// Replaces an op that takes a part of `whole` with what that was made of.
static bool forwardPart(Operation *user, Value whole, ValueRange leaves) {
  Value part;
  SmallVector<OpFoldResult> folded;
  if (auto buffer = dyn_cast<MemRefType>(whole.getType()))
    part = findElement(user, buffer, leaves);
  else if (isa<tensor::ExtractOp, vector::ExtractOp, complex::ReOp,
               complex::ImOp, LLVM::ExtractValueOp>(user) &&
           succeeded(user->fold(folded)) && !folded.empty())
    part = dyn_cast<Value>(folded.front());
  if (!part)
    return false;
  user->getResult(0).replaceAllUsesWith(part);
  user->erase();
  return true;
}

/// Replaces `whole` with the first `leaves`, and drops those. They are put
/// together only if some op needs more than single elements.
static void rejoin(ImplicitLocOpBuilder &builder, const Aggregate &shape,
                   Value whole, ValueRange &leaves) {
  ValueRange own = leaves.take_front(shape.getLeafTypes().size());
  Operation *last = builder.getInsertionPoint()->getPrevNode();
  Value joined = shape.join(builder, leaves);
  SmallVector<Operation *> built;
  for (Operation *op = builder.getInsertionPoint()->getPrevNode(); op != last;
       op = op->getPrevNode())
    built.push_back(op);
  SmallVector<Operation *> users(whole.getUsers());
  whole.replaceAllUsesWith(joined);
  if (shape.isLeaf())
    return;
  bool isNeeded = false;
  for (Operation *user : users)
    isNeeded |= !forwardPart(user, joined, own);
  for (Operation *op : built)
    if (op->use_empty() && !(isNeeded && op->getNumResults() == 0))
      op->erase();
}

static SmallVector<Value> splitOperands(ImplicitLocOpBuilder &builder,
                                        ArrayRef<Aggregate> shapes,
                                        Operation *op) {
  SmallVector<Value> leaves;
  for (auto [shape, operand] : llvm::zip_equal(shapes, op->getOperands()))
    shape.split(builder, operand, leaves);
  return leaves;
}

namespace {
/// One side of a signature, as scalars.
struct Flattened {
  Flattened(ArrayRef<Aggregate> shapes, ArrayAttr oldAttributes,
            MLIRContext *context) {
    for (auto [number, shape] : llvm::enumerate(shapes)) {
      llvm::append_range(types, shape.getLeafTypes());
      attributes.resize(types.size(), oldAttributes && shape.isLeaf()
                                          ? oldAttributes[number]
                                          : DictionaryAttr::get(context));
    }
  }

  SmallVector<Type> types;
  SmallVector<Attribute> attributes;
};
} // namespace

/// f(v: vector<2xf32>)  ->  f(v0: f32, v1: f32), and so for results
static void scalarize(func::FuncOp function, ArrayRef<func::CallOp> calls,
                      ArrayRef<Aggregate> inputs, ArrayRef<Aggregate> outputs) {
  MLIRContext *context = function.getContext();
  Flattened from(inputs, function.getArgAttrsAttr(), context);
  Flattened to(outputs, function.getResAttrsAttr(), context);
  function.setType(FunctionType::get(context, from.types, to.types));
  function.setAllArgAttrs(from.attributes);
  function.setAllResultAttrs(to.attributes);

  for (func::CallOp call : calls) {
    ImplicitLocOpBuilder builder(call.getLoc(), call);
    auto flat = func::CallOp::create(builder, function,
                                     splitOperands(builder, inputs, call));
    flat.setNoInline(call.getNoInline());
    flat->setDiscardableAttrs(call->getDiscardableAttrDictionary());
    ValueRange leaves = flat.getResults();
    for (auto [shape, result] : llvm::zip_equal(outputs, call.getResults()))
      rejoin(builder, shape, result, leaves);
    call.erase();
  }
  for (auto exit : function.getOps<func::ReturnOp>()) {
    ImplicitLocOpBuilder builder(exit.getLoc(), exit);
    exit->setOperands(splitOperands(builder, outputs, exit));
  }

  Block &entry = function.front();
  entry.addArguments(
      from.types, SmallVector<Location>(from.types.size(), function.getLoc()));
  ValueRange leaves = entry.getArguments().drop_front(inputs.size());
  for (auto [shape, argument] : llvm::zip(inputs, entry.getArguments())) {
    auto builder =
        ImplicitLocOpBuilder::atBlockBegin(argument.getLoc(), &entry);
    rejoin(builder, shape, argument, leaves);
  }
  entry.eraseArguments(0, inputs.size());
}

namespace {
struct Scalarize : refold::impl::ScalarizePassBase<Scalarize> {
  using Base::Base;

  void runOnOperation() override {
    for (auto &[function, uses] : findFunctionUses(getOperation())) {
      if (!function.isPrivate() || function.isExternal() ||
          !uses.isOnlyCalled())
        continue;
      SmallVector<Aggregate> inputs, outputs;
      for (Value argument : function.getArguments()) {
        inputs.emplace_back(argument.getType(), maxElements);
        if (isa<MemRefType>(argument.getType()) && !inputs.back().isLeaf() &&
            !isOnlyRead(function, argument))
          inputs.back() = Aggregate(argument.getType());
      }
      for (Type type : function.getResultTypes())
        outputs.emplace_back(
            type, isa<MemRefType>(type) ? 0 : maxElements.getValue());
      if (!llvm::all_of(llvm::concat<Aggregate>(inputs, outputs),
                        std::mem_fn(&Aggregate::isLeaf)))
        scalarize(function, uses.calls, inputs, outputs);
    }
  }
};
} // namespace
