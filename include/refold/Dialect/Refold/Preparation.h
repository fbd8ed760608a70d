//===- Preparation.h - A function that runs once for its weights -*- C++ -*-==//
//
// A weight is an argument that the caller does not change between calls. What
// follows from weights and constants alone can move to a preparing function.
// On tensors that is called like any other, so the program keeps its meaning:
//
//   func @f(%x, %w {refold.weight}) { %u = call @prepare(%w) ... }
//   func private @prepare(%w) attributes {refold.prepares} { ... }
//
// Before bufferization it is detached. Its results become the last arguments of
// its user, and whoever runs the kernel keeps them from call to call:
//
//   func @f(%x, %w {refold.weight}, %u {refold.prepared})
//       attributes {refold.preparation = @prepare}
//   func private @prepare(%w {refold.source = 1}) attributes {refold.prepares}
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_DIALECT_REFOLD_PREPARATION_H
#define REFOLD_DIALECT_REFOLD_PREPARATION_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Dialect/Refold/RefoldOps.h"

namespace refold {

constexpr StringLiteral weightName = "refold.weight";
/// Marks a weight that is read often enough to be worth a copy in any order.
constexpr StringLiteral reusedName = "refold.reused";
constexpr StringLiteral preparedName = "refold.prepared";
constexpr StringLiteral preparesName = "refold.prepares";

/// Whether `value` is an argument of a function, and has the attribute `name`.
bool isMarked(Value value, StringRef name);

/// The array of which `value` is a static reshape, or which it sees with
/// another sign. Null if there is none.
Value findViewed(Value value);

/// Adds an empty preparing function to the module of `user`.
func::FuncOp createPreparingFunction(func::FuncOp user);

/// Whether `op` is the call of a preparing function.
bool isPreparingCall(Operation *op);

/// Asks for `tensor` to be prepared whatever its size. The result is a copy.
Value requestPreparation(OpBuilder &builder, Value tensor);
bool isPreparationRequest(Operation *op);

/// The detached preparing function of a user.
class Preparation {
public:
  static std::optional<Preparation> find(func::FuncOp user);
  static Preparation findOrCreate(func::FuncOp user);
  /// Turns the results of the preparing call in `user`, if any, into arguments.
  static void detach(func::FuncOp user);
  /// Makes `user` an ordinary function, whose caller gives all its arguments.
  static void forget(func::FuncOp user);

  func::FuncOp getFunction() const { return function; }
  func::ReturnOp getExit() const;
  /// The arguments of the user that stand for the results, in their order.
  ArrayRef<BlockArgument> getPrepared() const;
  /// The position among the user's arguments of one of the function's own.
  unsigned getSource(BlockArgument argument) const;

  /// The function's own name for a weight, a constant or a prepared array of
  /// its user, or for a view of one.
  Value take(Value weight);
  /// The user's name for `result`, which is returned if it was not yet.
  Value give(Value result);
  /// Drops the results that the user does not read. With none left, it erases
  /// the function, and returns false.
  bool prune();

private:
  Preparation(func::FuncOp user, func::FuncOp function)
      : user(user), function(function) {}

  Value takeArgument(BlockArgument argument);
  void updateType();

  func::FuncOp user, function;
};

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_PREPARATION_H
