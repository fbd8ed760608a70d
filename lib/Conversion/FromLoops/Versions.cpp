//===- Versions.cpp - Versioning a function on whether arguments overlap --===//
//
// func @f(%a, %b) { body }
//   ->  func @f(%a, %b) { if apart(%a, %b) { call @f.distinct } else { body } }
//
//===----------------------------------------------------------------------===//

#include "Raise.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/Aliases.h"
#include "refold/Analysis/Cost.h"

using namespace refold;
using namespace refold::nests;

/// The numbers of two arguments.
using Pair = std::pair<unsigned, unsigned>;

void nests::markDistinct(func::FuncOp function) {
  for (BlockArgument argument : function.getArguments())
    if (isa<BaseMemRefType>(argument.getType()))
      function.setArgAttr(argument.getArgNumber(), "llvm.noalias",
                          UnitAttr::get(function.getContext()));
}

/// The arguments that `function` accesses and that may share memory, in pairs
/// of which it writes at least one.
static SmallVector<Pair> findArgumentsThatMayMeet(func::FuncOp function) {
  llvm::MapVector<BlockArgument, bool> isWritten;
  for (Operation &op : function.front())
    for (const Access &access : Effects(&op).accesses)
      for (Value origin : access.buffer
                              ? getOrigins(access.buffer)
                              : SmallVector<Value>(function.getArguments()))
        if (isArgument(origin) && isa<BaseMemRefType>(origin.getType()))
          isWritten[cast<BlockArgument>(origin)] |= access.writes();

  SmallVector<Pair> pairs;
  for (auto [first, firstIsWritten] : isWritten)
    for (auto [second, secondIsWritten] : isWritten)
      if (first.getArgNumber() < second.getArgNumber() &&
          (firstIsWritten || secondIsWritten) && mayAlias(first, second))
        pairs.emplace_back(first.getArgNumber(), second.getArgNumber());
  return pairs;
}

/// Whether the addresses of the argument's elements are known at run time.
static bool hasSpan(func::FuncOp function, unsigned position) {
  auto type = dyn_cast<MemRefType>(function.getArgumentTypes()[position]);
  return type && type.isStrided() && !type.getMemorySpace() &&
         type.getElementType().isIntOrIndexOrFloat();
}

/// The address of the first byte of a buffer, and the one past its last.
static std::pair<Value, Value> createSpan(ImplicitLocOpBuilder &b,
                                          Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(b, buffer);
  Value zero = arith::ConstantIndexOp::create(b, 0);
  Value one = arith::ConstantIndexOp::create(b, 1);
  Value first = layout.getOffset(), end = arith::AddIOp::create(b, first, one);
  for (auto [size, stride] :
       llvm::zip(layout.getSizes(), layout.getStrides())) {
    Value reach =
        arith::MulIOp::create(b, arith::SubIOp::create(b, size, one), stride);
    first =
        arith::AddIOp::create(b, first, arith::MinSIOp::create(b, reach, zero));
    end = arith::AddIOp::create(b, end, arith::MaxSIOp::create(b, reach, zero));
  }
  Value base = memref::ExtractAlignedPointerAsIndexOp::create(b, buffer);
  Value bytes =
      arith::ConstantIndexOp::create(b, bytesOf(getElementTypeOrSelf(buffer)));
  auto address = [&](Value position) -> Value {
    return arith::AddIOp::create(b, base,
                                 arith::MulIOp::create(b, position, bytes));
  };
  return {address(first), address(end)};
}

/// Makes `function` call `distinct` in its place, if the arguments in `pairs`
/// lie apart.
static void callIfApart(func::FuncOp function, func::FuncOp distinct,
                        ArrayRef<Pair> pairs) {
  Block &entry = function.front();
  Operation *exit = entry.getTerminator();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &entry);
  Value apart = arith::ConstantIntOp::create(b, 1, /*width=*/1);
  for (auto [left, right] : pairs) {
    auto [first, end] = createSpan(b, entry.getArgument(left));
    auto [otherFirst, otherEnd] = createSpan(b, entry.getArgument(right));
    Value before =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ule, end, otherFirst);
    Value after =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ule, otherEnd, first);
    apart =
        arith::AndIOp::create(b, apart, arith::OrIOp::create(b, before, after));
  }
  auto branch = scf::IfOp::create(b, function.getResultTypes(), apart,
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  b.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(
      b, func::CallOp::create(b, distinct, entry.getArguments()).getResults());
  Block *source = branch.elseBlock();
  source->getOperations().splice(source->end(), entry.getOperations(),
                                 std::next(branch->getIterator()),
                                 exit->getIterator());
  b.setInsertionPointToEnd(source);
  scf::YieldOp::create(b, exit->getOperands());
  exit->setOperands(branch.getResults());
}

std::optional<Outcome> nests::raiseDistinct(func::FuncOp function) {
  SmallVector<Pair> pairs = findArgumentsThatMayMeet(function);
  if (pairs.empty() || !llvm::all_of(pairs, [&](Pair pair) {
        return hasSpan(function, pair.first) && hasSpan(function, pair.second);
      }))
    return std::nullopt;
  func::FuncOp copy = function.clone();
  copy.setName((function.getName() + ".distinct").str());
  copy.setPrivate();
  copy->removeAttr("llvm.emit_c_interface");
  markDistinct(copy);
  SymbolTable(function->getParentOp())
      .insert(copy, std::next(function->getIterator()));
  Outcome outcome = raiseBlock(copy.front());
  if (!outcome.raised.empty()) {
    callIfApart(function, copy, pairs);
    return outcome;
  }
  // Its reasons are the ones that marking the arguments would not remove.
  for (auto [nest, left] : llvm::zip_equal(nestsOf(function), outcome.left))
    left.first = nest;
  copy.erase();
  return outcome;
}
