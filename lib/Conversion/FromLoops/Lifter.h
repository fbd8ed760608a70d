//===- Lifter.h - Symbolic execution of a loop nest -------------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_LIFTER_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_LIFTER_H

#include "Memory.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "refold/Analysis/CountedLoop.h"

namespace refold::nests {

/// Visits each op of a nest once, with an `Expr` over the induction variables
/// for each value, and collects the loads and stores in a `Summary`.
class Lifter {
public:
  /// `known` holds the scalars outside that earlier nests have computed.
  Lifter(Operation *nest, const DenseMap<Value, Expr> &known,
         Formulas &formulas, Dataflow &dataflow, Integers &integers,
         Memory &memory)
      : nest(nest), known(known), pool(formulas.pool), facts(formulas.facts),
        formulas(formulas), dataflow(dataflow), integers(integers),
        memory(memory), domain(boxOf(pool)) {}

  /// Unless `dataflow` has a refusal, `valueOf` then has the nest's results.
  Summary run();
  Expr valueOf(Value scalar);

  /// The root buffers that the nest accesses, and those that it writes.
  llvm::SetVector<Value> accessed, written;

private:
  struct Range {
    Expr lower, upper;
    std::optional<int64_t> step;
  };
  /// Maps the induction variables and carried values to the next carried ones.
  using Body = function_ref<Exprs(ArrayRef<Expr>, ArrayRef<Expr>)>;

  // In Lifter.cpp.
  void lift(Operation *op);
  Exprs lift(Block &block, ArrayRef<Expr> arguments);
  void liftScalar(Operation *op);
  void liftAllocation(Operation *op);
  void liftCopy(Value from, Value to, Location loc);
  void lift(linalg::LinalgOp op);
  Exprs valuesOf(ValueRange scalars);
  Exprs valuesOf(AffineMap map, ValueRange operands);
  Expr extentOf(Value array, unsigned dim, Location loc);
  Memory::Element locate(Value array, ArrayRef<Expr> indices, Location loc);
  Expr load(const Memory::Element &element, Type type, Location loc);
  void store(const Memory::Element &element, Expr value, Location loc);
  Expr load(Value array, ArrayRef<Expr> indices, Location loc);
  void store(Value array, ArrayRef<Expr> indices, Expr value, Location loc);
  /// Makes `value` a formula of its own, so that it is computed only once.
  Expr share(Expr value, Location loc);
  void define(ValueRange results, ArrayRef<Expr> exprs);

  // In LiftControl.cpp.
  void liftFor(Operation *op);
  void lift(affine::AffineParallelOp op);
  void lift(affine::AffineIfOp op);
  void lift(scf::ParallelOp op);
  void lift(scf::ForallOp op);
  void liftBranches(Operation *op, Expr condition);
  Range rangeOf(CountedLoop::Bound lower, CountedLoop::Bound upper,
                std::optional<int64_t> step);
  SmallVector<Range> rangesOf(LoopLikeOpInterface loop);
  void liftLoops(ValueRange results, Location loc, ArrayRef<Range> ranges,
                 ArrayRef<Expr> inits, Body body);
  void forEach(const Range &range, Location loc, function_ref<void(Expr)> body);
  /// Lifts `body` as code that runs only where `condition` holds.
  void when(Expr condition, function_ref<void()> body);

  Operation *nest;
  const DenseMap<Value, Expr> &known;
  ExprPool &pool;
  const Facts &facts;
  Formulas &formulas;
  Dataflow &dataflow;
  Integers &integers;
  Memory &memory;

  /// Where the op at hand runs, and what its block has done before it.
  Domain domain;
  Summary summary;
  DenseMap<Value, Expr> values;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_LIFTER_H
