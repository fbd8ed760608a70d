//===- Tasks.cpp - Loops over blocks, on threads --------------------------===//

#include "Tasks.h"
#include "Model.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Cost.h"
#include "refold/Analysis/Regions.h"
#include "refold/Target/Common/Loops.h"
#include "refold/Target/Common/Structs.h"

using namespace refold;

/// Whether `type` is a memref that its address describes in full.
static bool isStaticBuffer(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  return buffer && buffer.hasStaticShape() && buffer.getLayout().isIdentity() &&
         !buffer.getMemorySpace();
}

/// Gives `task` its own copies of the constants that it uses, and passes the
/// other values in a struct. Returns the address of that.
static Value capture(ImplicitLocOpBuilder &builder, func::FuncOp task,
                     const LLVMTypeConverter &types) {
  // A value may have uses in every layer, so its own list of them is long.
  llvm::MapVector<Value, SmallVector<OpOperand *>> used;
  task.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (!task.getBody().isAncestor(use.get().getParentRegion()))
        used[use.get()].push_back(&use);
  });
  auto replace = [](ArrayRef<OpOperand *> uses, Value replacement) {
    for (OpOperand *use : uses)
      use->set(replacement);
  };
  auto inside =
      ImplicitLocOpBuilder::atBlockBegin(task.getLoc(), &task.front());
  used.remove_if([&](const auto &entry) {
    Operation *op = entry.first.getDefiningOp();
    if (!op || !op->hasTrait<OpTrait::ConstantLike>())
      return false;
    replace(entry.second, inside.clone(*op)->getResult(0));
    return true;
  });

  auto pointer = LLVM::LLVMPointerType::get(builder.getContext());
  auto fields = llvm::map_to_vector(used.keys(), [&](Value v) {
    return isStaticBuffer(v.getType()) ? pointer
                                       : types.convertType(v.getType());
  });
  auto record = LLVM::LLVMStructType::getLiteral(builder.getContext(), fields);
  auto entry = ImplicitLocOpBuilder::atBlockBegin(
      task.getLoc(), &builder.getInsertionBlock()
                          ->getParent()
                          ->getParentOfType<func::FuncOp>()
                          .front());
  Value context = LLVM::AllocaOp::create(
      entry, pointer, record, arith::ConstantIntOp::create(entry, 1, 64));
  for (auto [number, value, type] : llvm::enumerate(used.keys(), fields)) {
    auto field = [&](ImplicitLocOpBuilder &at, Value base) {
      return LLVM::GEPOp::create(at, pointer, record, base,
                                 ArrayRef<LLVM::GEPArg>{0, int32_t(number)});
    };
    Value loaded =
        LLVM::LoadOp::create(inside, type, field(inside, task.getArgument(0)));
    Value stored =
        reinterpret(builder, value, types.convertType(value.getType()));
    if (isStaticBuffer(value.getType())) {
      stored = MemRefDescriptor(stored).alignedPtr(builder, builder.getLoc());
      loaded = MemRefDescriptor::fromStaticShape(
          inside, inside.getLoc(), types, cast<MemRefType>(value.getType()),
          loaded);
    }
    replace(used[value], reinterpret(inside, loaded, value.getType()));
    LLVM::StoreOp::create(builder, stored, field(builder, context));
  }
  return context;
}

static func::FuncOp createTask(ImplicitLocOpBuilder &builder,
                               TypeRange arguments, SymbolTable &symbols) {
  auto task = func::FuncOp::create(builder.getLoc(), "task",
                                   builder.getFunctionType(arguments, {}));
  task.setPrivate();
  task->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(builder.getContext(), LLVM::Linkage::Internal));
  symbols.insert(task);
  return task;
}

/// Moves into `task` the views that only `user` and the rest of it use. The
/// buffer behind one is mostly cheaper to pass.
static void sinkViews(Operation *user, func::FuncOp task) {
  for (Value operand : user->getOperands())
    if (Operation *view = operand.getDefiningOp();
        isa_and_nonnull<memref::ExtractStridedMetadataOp,
                        memref::ReinterpretCastOp>(view) &&
        !task->isAncestor(view) &&
        llvm::all_of(view->getUsers(), [&](Operation *other) {
          return task->isAncestor(other);
        })) {
      view->moveBefore(&task.front().front());
      sinkViews(view, task);
    }
}

void cpu::outlineLoop(Operation *loop, const LLVMTypeConverter &types,
                      SymbolTable &symbols, SharedCode &known) {
  ImplicitLocOpBuilder builder(loop->getLoc(), loop->getNextNode());
  func::FuncOp task = createTask(
      builder, LLVM::LLVMPointerType::get(builder.getContext()), symbols);
  auto inside = OpBuilder::atBlockBegin(task.addEntryBlock());
  loop->moveBefore(func::ReturnOp::create(inside, loop->getLoc()));
  loop->walk([&](Operation *user) { sinkViews(user, task); });
  Value context = capture(builder, task, types);
  func::CallOp::create(builder, cast<func::FuncOp>(*known.share(task, symbols)),
                       context);
}

/// Whether `op` branches around a block, and not only around one step of a sum,
/// such as a filter's tap.
static bool skipsBlock(Operation *op) {
  auto branch = dyn_cast<scf::IfOp>(op);
  return branch && (branch.getNumResults() == 0 ||
                    !llvm::all_of(branch.elseYield().getResults(),
                                  llvm::IsaPred<BlockArgument>));
}

/// Under a causal mask the last tasks of a row are the longest, so they start
/// first. Enough rows do so together to give each core a few tasks.
static Value longestFirst(ImplicitLocOpBuilder &builder, LoopOp loop,
                          Value task, Value tasks, Value length) {
  cpu::Model machine(TargetAttr::lookUp(loop));
  Value last = builder.createOrFold<arith::SubIOp>(
      tasks, arith::ConstantIndexOp::create(builder, 1));
  task = arith::SubIOp::create(builder, last, task);
  int64_t rows =
      llvm::divideCeil(int64_t(machine.rates.tasksPerCore * machine.cores),
                       llvm::divideCeil(estimate(loop.getExtents().back()),
                                        loop.getSteps().back()));
  return rows == 1 ? task : interleaveRows(builder, task, tasks, length, rows);
}

void cpu::lowerToTasks(LoopOp loop, Value threads,
                       const LLVMTypeConverter &types, SymbolTable &symbols,
                       SharedCode &known) {
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Type pointer = threads.getType(), index = builder.getIndexType();
  func::FuncOp task = createTask(builder, {pointer, index, index}, symbols);
  auto inside =
      ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(), task.addEntryBlock());

  BlockGrid grid(builder, loop);
  Value number = task.getArgument(1);
  if (anyOp(loop, skipsBlock))
    number = longestFirst(inside, loop, number, grid.total, grid.counts.back());
  inlineBlock(inside, loop, grid.offsetsOf(inside, number),
              task.getArgument(2));
  func::ReturnOp::create(inside);

  Value context = capture(builder, task, types);
  task = cast<func::FuncOp>(*known.share(task, symbols));
  Value callee =
      func::ConstantOp::create(builder, task.getFunctionType(), task.getName());
  Type i64 = builder.getI64Type();
  auto signature =
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(builder.getContext()),
                                  {pointer, i64, pointer, pointer});
  LLVM::CallOp::create(
      builder, signature,
      ValueRange{LLVM::LoadOp::create(builder, pointer, threads), threads,
                 reinterpret(builder, grid.total, i64),
                 reinterpret(builder, callee, pointer), context});
  loop.erase();
}
