//===- Interface.cpp - The functions of Abi.h -----------------------------===//

#include "refold/Target/Common/Interface.h"
#include "ExtentTable.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/IRMapping.h"
#include "refold/Dialect/Refold/Preparation.h"
#include "refold/Dialect/Refold/Stage.h"
#include "refold/Target/Common/Loops.h"
#include "refold/Target/Common/MemoryPlan.h"
#include "refold/Target/Common/Structs.h"

using namespace refold;

namespace {
class Interface {
public:
  Interface(func::FuncOp function, const LLVMTypeConverter &types)
      : function(function),
        exit(cast<func::ReturnOp>(function.front().getTerminator())),
        abi{ImplicitLocOpBuilder::atBlockBegin(function.getLoc(),
                                               &function.front()),
            types},
        builder(abi.builder),
        pointer(LLVM::LLVMPointerType::get(function.getContext())),
        null(LLVM::ZeroOp::create(builder, pointer)),
        prologue(null.getDefiningOp()) {}

  FailureOr<func::FuncOp> lower(Lent lent, SymbolTable &symbols,
                                StringRef planName) {
    Block &entry = function.front();
    unsigned inputCount = entry.getNumArguments();
    auto addArgument = [&](Type type) {
      return entry.addArgument(type, builder.getLoc());
    };
    Value inputs = addArgument(pointer), outputs = addArgument(pointer);
    Value memory = addArgument(pointer), lender = addArgument(pointer);
    Value threadCount = addArgument(builder.getIndexType());

    for (auto assertion : llvm::to_vector(entry.getOps<cf::AssertOp>()))
      if (succeeded(prologue.hoist(assertion.getArg())))
        assertion->moveBefore(prologue.end);
    if (failed(placeResults(outputs)))
      return failure();
    function.walk([&](LoopOp loop) {
      auto around = loop->getParentOfType<LoopOp>();
      while (around && !around.getParallel())
        around = around->getParentOfType<LoopOp>();
      if (lent == Lent::Device || !loop.getParallel() || around)
        lowerInOrder(loop);
    });

    builder.setInsertionPointAfter(prologue.end);
    Value scratch = abi.createMemRef(
        MemRefType::get(ShapedType::kDynamic, builder.getI8Type()), memory,
        abi.constant(INT64_MAX));
    Value bytes = planMemory(prologue, scratch, threadCount, [](LoopOp loop) {
      if (loop.getCarried().empty())
        loop.getBody()->addArgument(IndexType::get(loop.getContext()),
                                    loop.getLoc());
      return loop.getCarried().front();
    });

    builder.setInsertionPointToStart(&entry);
    constexpr size_t mostAssertions = 64;
    SmallVector<StaticExtent> extents =
        findStaticExtents(function.getArgumentTypes());
    if (extents.size() <= mostAssertions)
      for (const StaticExtent &extent : std::exchange(extents, {}))
        assertExtent(inputs, extent);
    for (BlockArgument input : entry.getArguments().take_front(inputCount)) {
      Value loaded =
          abi.loadInput(inputs, input.getArgNumber(), input.getType());
      input.replaceAllUsesWith(loaded);
      for (SmallVector<Value> &shape : resultShapes)
        llvm::replace(shape, Value(input), loaded);
    }
    func::FuncOp plan =
        createPlan(inputs, lent == Lent::Threads ? threadCount : lender, bytes);
    plan.setName(planName);
    symbols.insert(plan);

    builder.setInsertionPointToStart(&entry);
    if (lent == Lent::Threads)
      threadCount.replaceAllUsesWith(abi.loadIndex(lender, 1));
    entry.eraseArgument(inputCount + 4);
    entry.eraseArguments(0, inputCount);
    exit->setOperands(null);
    function.removeArgAttrsAttr();
    function.removeResAttrsAttr();
    function.setFunctionType(
        builder.getFunctionType(entry.getArgumentTypes(), pointer));
    if (!extents.empty())
      checkExtentsFirst({plan, function}, extents, abi.types, symbols);
    return plan;
  }

private:
  void assertExtent(Value inputs, const StaticExtent &wanted) {
    Value given = abi.loadIndex(
        abi.field(inputs, wanted.input, Structs::Extents), wanted.dim);
    cf::AssertOp::create(builder,
                         arith::CmpIOp::create(builder,
                                               arith::CmpIPredicate::eq, given,
                                               abi.constant(wanted.extent)),
                         wanted.describe());
  }

  /// Makes the buffer of each result the caller's output.
  LogicalResult placeResults(Value outputs) {
    for (auto [number, result] : llvm::enumerate(exit.getOperands())) {
      SmallVector<Value> &shape = resultShapes.emplace_back();
      builder.setInsertionPoint(exit);
      if (!isa<MemRefType>(result.getType())) {
        LLVM::StoreOp::create(
            builder,
            reinterpret(builder, result,
                        abi.types.convertType(result.getType())),
            abi.field(outputs, number, Structs::Data));
        continue;
      }
      memref::AllocOp buffer = findResultBuffer(result);
      if (!buffer || llvm::any_of(buffer.getDynamicSizes(), [&](Value extent) {
            return failed(prologue.hoist(extent));
          }))
        return emitError(result.getLoc())
               << "the shape of result " << number
               << " must follow from the extents and scalars of the inputs";

      // A reshape's own extents would be read from memory that a plan lacks.
      builder.setInsertionPoint(prologue.end);
      SmallVector<Value> extents = getValueOrCreateConstantIndexOp(
          builder, builder.getLoc(), buffer.getMixedSizes());
      FailureOr<SmallVector<Value>> reshaped = shapeOf(result, extents);
      if (failed(reshaped))
        return emitError(result.getLoc())
               << "the shape of result " << number << " is data";
      shape = *reshaped;
      builder.setInsertionPoint(buffer);
      buffer.replaceAllUsesWith(
          abi.createMemRef(buffer.getType(),
                           abi.field(outputs, number, Structs::Data), extents));
      buffer.erase();
    }
    return success();
  }

  /// The extents of `view`, given those of the buffer that it reshapes.
  FailureOr<SmallVector<Value>> shapeOf(Value view, ArrayRef<Value> extents) {
    Operation *op = view.getDefiningOp();
    if (isa<memref::AllocOp>(op))
      return llvm::to_vector(extents);
    if (auto expand = dyn_cast<memref::ExpandShapeOp>(op)) {
      if (llvm::any_of(expand.getOutputShape(),
                       [&](Value v) { return failed(prologue.hoist(v)); }))
        return failure();
      return getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                             expand.getMixedOutputShape());
    }
    FailureOr<SmallVector<Value>> source = shapeOf(op->getOperand(0), extents);
    auto collapse = dyn_cast<memref::CollapseShapeOp>(op);
    if (failed(source) || !collapse)
      return source;
    return llvm::map_to_vector(
        collapse.getReassociationIndices(), [&](ArrayRef<int64_t> group) {
          Value product = abi.constant(1);
          for (int64_t dim : group)
            product =
                builder.createOrFold<arith::MulIOp>(product, (*source)[dim]);
          return product;
        });
  }

  /// `refold_plan` is a copy of the prologue that reports what it finds.
  func::FuncOp createPlan(Value inputs, Value lent, Value bytes) {
    auto plan = func::FuncOp::create(
        function.getLoc(), "plan",
        builder.getFunctionType({pointer, pointer, lent.getType(), pointer},
                                pointer));
    builder.setInsertionPointToStart(plan.addEntryBlock());
    IRMapping mapping;
    mapping.map(inputs, plan.getArgument(0));
    mapping.map(lent, plan.getArgument(2));
    for (Operation &op : llvm::make_range(
             function.front().begin(), std::next(prologue.end->getIterator())))
      builder.clone(op, mapping);
    for (auto [number, shape] : llvm::enumerate(resultShapes))
      for (auto [dim, extent] : llvm::enumerate(shape))
        abi.storeIndex(mapping.lookup(extent),
                       abi.field(plan.getArgument(1), number, Structs::Extents),
                       dim);
    abi.storeIndex(mapping.lookup(bytes), plan.getArgument(3), 0);
    func::ReturnOp::create(builder, mapping.lookup(null));
    return plan;
  }

  func::FuncOp function;
  func::ReturnOp exit;
  Structs abi;
  ImplicitLocOpBuilder &builder;
  Type pointer;
  Value null;
  Prologue prologue;
  SmallVector<SmallVector<Value>> resultShapes;
};
} // namespace

FailureOr<func::FuncOp> refold::findEntry(ModuleOp module) {
  // These are what `convert-math-to-funcs` has added.
  auto functions = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() ||
               !function.getName().starts_with("__mlir_math_");
      });
  for (func::FuncOp function : llvm::to_vector(functions))
    if (std::optional<Preparation> preparation = Preparation::find(function))
      llvm::erase(functions, preparation->getFunction());
  for (func::FuncOp function : functions)
    if (function.isExternal() || !function.isPublic() ||
        !function.symbolKnownUseEmpty(function))
      return function.emitError("a kernel cannot call '")
             << function.getName() << "', which has no body or is recursive";
  if (functions.size() != 1)
    return module.emitError("a kernel needs one public function, not ")
           << functions.size();
  func::FuncOp entry = functions.front();
  if (!entry.getBody().hasOneBlock() ||
      !isa<func::ReturnOp>(entry.front().back()))
    return entry.emitError("a kernel's control flow must be structured");
  for (Type type : llvm::concat<const Type>(entry.getArgumentTypes(),
                                            entry.getResultTypes()))
    if (!(isa<MemRefType>(type) ? getElementTypeOrSelf(type) : type)
             .isSignlessIntOrIndexOrFloat())
      return entry.emitError("a kernel cannot take or return ") << type;
  WalkResult walk = module.walk([](Operation *op) {
    if (!isa<StageOp>(op) &&
        !llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
      return WalkResult::advance();
    return WalkResult(
        op->emitOpError("has not been lowered to loops over buffers"));
  });
  if (walk.wasInterrupted())
    return failure();
  return entry;
}

FailureOr<func::FuncOp> refold::createInterface(func::FuncOp entry, Lent lent,
                                                const LLVMTypeConverter &types,
                                                SymbolTable &symbols,
                                                StringRef prefix) {
  if (failed(symbols.rename(entry, (prefix + "_run").str())))
    return failure();
  // A C front end marks a `static` or `inline` function as such.
  entry->removeAttr("llvm.linkage");
  entry.setPublic();
  return Interface(entry, types).lower(lent, symbols, (prefix + "_plan").str());
}
