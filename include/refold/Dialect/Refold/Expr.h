//===- Expr.h - Scalar expressions over a stage's axes ----------*- C++ -*-===//
//
// An `Expr` is the scalar body of an op as a DAG, whose leaves say which tensor
// elements they read. Over the axes i and j, `exp(x[i, j] - m[i])` is
//
//   Apply(math.exp, Apply(arith.subf, Read(x, [i, j]), Read(m, [i])))
//
// Any subexpression is called a part. Expressions are hash-consed, so equal
// ones of a pool are the same pointer. Making one leaves the IR untouched, so a
// pattern can work out its whole result before it decides to apply.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_DIALECT_REFOLD_EXPR_H
#define REFOLD_DIALECT_REFOLD_EXPR_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "refold/Dialect/Refold/Indices.h"
#include "llvm/ADT/FoldingSet.h"
#include <deque>

namespace refold {

class ExprPool;
struct ExprNode;
using Expr = const ExprNode *;
using Exprs = SmallVector<Expr, 2>;

/// A set of a stage's axes, with one bit for each.
using AxisSet = uint64_t;
constexpr AxisSet axisBit(unsigned axis) { return AxisSet(1) << axis; }

enum class ExprKind {
  Constant, ///< `attribute`.
  Outside,  ///< The scalar `source`, which is defined outside the op.
  Index,    ///< `indices[0]`, linear in the axes and the pool's symbols.
  Argument, ///< Value number `position` of a combiner or an epilogue.
  Read,     ///< `source[indices]`, or `attribute` if any and out of bounds.
  Gather,   ///< `source[operands]`.
  Apply,    ///< The op `name` with the properties `attribute`, on `operands`.
};

struct ExprNode : llvm::FoldingSetNode {
  ExprKind kind;
  Type type;
  Value source;
  Attribute attribute;
  std::optional<OperationName> name;
  unsigned position = 0;
  Indices indices;
  Exprs operands;

  ExprPool *pool = nullptr;
  /// The axes that the value varies along.
  AxisSet axes = 0;
  /// Whether it is an `Argument`, or depends on one.
  bool hasArgument = false;
  /// The order of creation, which sorts the operands of commutative ops.
  unsigned id = 0;

  template <typename... OpTs>
  bool is() const {
    return name && ((name->getTypeID() == TypeID::get<OpTs>()) || ...);
  }
  bool isRead() const { return kind == ExprKind::Read; }
  bool isConstant() const { return kind == ExprKind::Constant; }
  bool isLeaf() const { return operands.empty(); }
  bool uses(unsigned axis) const { return axes & axisBit(axis); }
  std::optional<double> number() const;
  bool isBool(bool value) const;
  Attribute property(StringRef key) const;

  // NOLINTNEXTLINE(readability-identifier-naming): FoldingSet's name for it.
  void Profile(llvm::FoldingSetNodeID &key) const;
};

/// Makes and owns expressions. It applies the ops' own folds, and orders the
/// operands of those that commute.
class ExprPool {
public:
  explicit ExprPool(MLIRContext *context) : context(context) {}
  ExprPool(const ExprPool &) = delete;

  MLIRContext *getContext() const { return context; }
  AffineExpr axis(unsigned position) const;
  /// A constant, or the symbol that stands for an index from outside.
  AffineExpr symbol(OpFoldResult value);
  ArrayRef<Value> getSymbols() const { return symbols; }
  AffineExpr simplify(AffineExpr index) const;

  Expr constant(TypedAttr value);
  Expr number(Type type, double value);
  Expr boolean(bool value);
  Expr outside(Value scalar);
  Expr index(AffineExpr value);
  Expr argument(unsigned position, Type type);
  Expr read(Value array, ArrayRef<AffineExpr> indices, Attribute fill = {});
  Expr gather(Value array, ArrayRef<Expr> indices);
  Expr apply(OperationName name, Type type, ArrayRef<Expr> operands,
             Attribute properties = {});

  /// An op whose result has the type of its last operand.
  template <typename OpT>
  Expr apply(ArrayRef<Expr> operands) {
    return apply<OpT>(operands.back()->type, operands);
  }
  template <typename OpT>
  Expr apply(Type type, ArrayRef<Expr> operands, Attribute properties = {}) {
    return apply(OperationName(OpT::getOperationName(), context), type,
                 operands, properties);
  }

  /// `map` on operands of type `index`, which need not be linear.
  Expr affine(AffineExpr map, ArrayRef<Expr> dims, ArrayRef<Expr> symbols);
  /// The value that the scalar op `op` would have on `operands`.
  Expr like(Operation *op, ArrayRef<Expr> operands);
  /// `expr` with its operands replaced.
  Expr with(Expr expr, ArrayRef<Expr> operands);

private:
  Expr intern(ExprNode node);
  Expr fold(const ExprNode &node);

  MLIRContext *context;
  SmallVector<Value> symbols;
  std::deque<ExprNode> nodes;
  llvm::FoldingSet<ExprNode> known;
};

Expr select(Expr condition, Expr ifTrue, Expr ifFalse);
Expr compare(arith::CmpFPredicate predicate, Expr left, Expr right);
Expr compare(arith::CmpIPredicate predicate, Expr left, Expr right);
Expr both(Expr left, Expr right);
Expr either(Expr left, Expr right);
Expr negate(Expr condition);
/// Converts between float types.
Expr convert(Expr value, Type type);
Expr withFlags(Expr value, arith::FastMathFlags flags);
bool hasFlags(Expr value, arith::FastMathFlags flags);

/// `index >= 0`, the one form that comparisons of linear indices take.
Expr nonNegative(ExprPool &pool, AffineExpr index);
/// The index, if `condition` has that form.
AffineExpr matchNonNegative(Expr condition);

/// Visits each distinct part of `roots` once, operands first.
void walk(ArrayRef<Expr> roots, function_ref<void(Expr)> visit);
bool anyPart(ArrayRef<Expr> roots, function_ref<bool(Expr)> predicate);
Exprs readsOf(ArrayRef<Expr> roots);
/// The distinct parts of kind `Read` or `Gather`.
Exprs accessesOf(ArrayRef<Expr> roots);

/// Replaces each outermost part for which `replacement` is not null.
Expr replace(Expr root, function_ref<Expr(Expr)> replacement);
/// Passes each part through `rewrite`, operands first.
Expr rewriteUp(Expr root, function_ref<Expr(Expr)> rewrite);
/// Replaces axis `a` with `indices[a]`.
Expr substitute(Expr root, ArrayRef<AffineExpr> indices);
/// Replaces argument `n` with `values[n]`.
Expr bind(Expr root, ArrayRef<Expr> values);

Value createApply(OpBuilder &builder, Location loc, Expr expr, Type type,
                  ValueRange operands);
/// Creates the value of a linear index, given the values of the axes.
Value createIndex(OpBuilder &builder, Location loc, const ExprPool &pool,
                  AffineExpr index, ValueRange axes);
/// Creates scalar ops for `root`. `values` holds what exists already, which
/// includes every `Read` and `Argument`, and receives the rest.
Value createScalar(OpBuilder &builder, Location loc, Expr root, ValueRange axes,
                   DenseMap<Expr, Value> &values);
/// The same for a `root` with no axis, read or argument.
Value createScalar(OpBuilder &builder, Location loc, Expr root);

/// Whether a body may hold `op`.
bool isScalarOp(Operation *op);
/// The expression of a scalar op, given those of its operands.
Expr liftOp(ExprPool &pool, Operation *op, function_ref<Expr(Value)> lookUp);
/// The expressions that `body` yields, given those of its arguments. Each of
/// its ops must be a scalar op, or have its result in `known`.
Exprs liftBody(ExprPool &pool, Block &body, ArrayRef<Expr> arguments,
               DenseMap<Value, Expr> known = DenseMap<Value, Expr>());

} // namespace refold

#endif // REFOLD_DIALECT_REFOLD_EXPR_H
