//===- AtomicMinimize.cpp - refold-atomic-minimize ------------------------===//

#include "Literals.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "refold/Analysis/Aliases.h"
#include "llvm/ADT/TypeSwitch.h"

#define GEN_PASS_DEF_ATOMICMINIMIZEPASS
#include "refold/Passes/Passes.h"

using namespace mlir;
using namespace refold;
using namespace refold::algebraic;
using Kind = arith::AtomicRMWKind;

static bool isIdentity(Value operand, TypedAttr identity) {
  Attribute constant;
  return identity && matchPattern(operand, m_Constant(&constant)) &&
         constant == identity;
}

static TypedAttr identityFor(LLVM::AtomicRMWOp op) {
  using enum LLVM::AtomicBinOp;
  static constexpr std::pair<LLVM::AtomicBinOp, Kind> kinds[] = {
      {add, Kind::addi},          {sub, Kind::addi},
      {_and, Kind::andi},         {_or, Kind::ori},
      {_xor, Kind::xori},         {max, Kind::maxs},
      {min, Kind::mins},          {umax, Kind::maxu},
      {umin, Kind::minu},         {fadd, Kind::addf},
      {fmax, Kind::maxnumf},      {fmin, Kind::minnumf},
      {fmaximum, Kind::maximumf}, {fminimum, Kind::minimumf}};
  if (op.getBinOp() == fsub && isa<FloatType>(op.getType()))
    return FloatAttr::get(op.getType(), 0.0);
  for (auto [binary, kind] : kinds)
    if (binary == op.getBinOp())
      return identityOfUpdate(kind, op);
  return {};
}

/// atomicrmw add p, 0 monotonic  ->  load p atomic monotonic
static void minimize(IRRewriter &rewriter, LLVM::AtomicRMWOp op) {
  if (op.getOrdering() != LLVM::AtomicOrdering::monotonic ||
      op.getVolatile_() || !isIdentity(op.getVal(), identityFor(op)))
    return;
  rewriter.setInsertionPoint(op);
  auto load = LLVM::LoadOp::create(
      rewriter, op.getLoc(), op.getType(), op.getPtr(),
      op.getAlignment().value_or(op.getType().getIntOrFloatBitWidth() / 8));
  load.setOrdering(op.getOrdering());
  load.setSyncscopeAttr(op.getSyncscopeAttr());
  rewriter.replaceOp(op, load);
}

static bool onlyReads(Operation *op) {
  if (auto update = dyn_cast<memref::AtomicRMWOp>(op))
    return isIdentity(update.getValue(),
                      identityOfUpdate(update.getKind(), op));
  auto generic = dyn_cast<memref::GenericAtomicRMWOp>(op);
  return generic && generic.getAtomicBody().front().back().getOperand(0) ==
                        generic.getCurrentValue();
}

namespace {
/// Finds the ops that run on the program's first thread alone, and not in a
/// loop that may be waiting for another.
class SingleThreaded {
public:
  explicit SingleThreaded(ModuleOp module) : users(tables, module) {
    module.walk([&](Operation *op) {
      auto launch = dyn_cast<gpu::AsyncOpInterface>(op);
      hasBackground |= (launch && launch.getAsyncToken()) ||
                       op->getName().getDialectNamespace() == "async";
    });
  }

  bool contains(Operation *op) {
    Operation *parent = op->getParentOp();
    if (hasBackground || !op->getParentRegion()->hasOneBlock())
      return false;
    if (!isa<func::FuncOp>(parent))
      return !startsThreads(parent) && !isa<scf::WhileOp>(parent) &&
             contains(parent);
    // Recursion finds the answer no, and it too may be a way to wait.
    if (auto [entry, isNew] = functions.try_emplace(parent, false); !isNew)
      return entry->second;
    bool isSingle = isa<ModuleOp>(parent->getParentOp()) &&
                    llvm::all_of(users.getUsers(parent), [&](Operation *user) {
                      return isa<func::CallOp>(user) && contains(user);
                    });
    return functions[parent] = isSingle;
  }

private:
  SymbolTableCollection tables;
  SymbolUserMap users;
  DenseMap<Operation *, bool> functions;
  bool hasBackground = false;
};

struct AtomicMinimize : refold::impl::AtomicMinimizePassBase<AtomicMinimize> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    std::optional<SingleThreaded> single;
    auto becomeLoad = [&](auto op) {
      if (!onlyReads(op))
        return;
      if (!single)
        single.emplace(getOperation());
      if (!isThreadPrivate(op.getMemref(), op) && !single->contains(op))
        return;
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<memref::LoadOp>(op, op.getMemref(),
                                                  op.getIndices());
    };
    getOperation()->walk([&](Operation *op) {
      TypeSwitch<Operation *>(op)
          .Case([&](LLVM::AtomicRMWOp update) { minimize(rewriter, update); })
          .Case<memref::AtomicRMWOp, memref::GenericAtomicRMWOp>(becomeLoad);
    });
  }
};
} // namespace
