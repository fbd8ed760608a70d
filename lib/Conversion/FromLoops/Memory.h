//===- Memory.h - Between a nest's buffers and tensors ----------*- C++ -*-===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_MEMORY_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_MEMORY_H

#include "Dataflow.h"
#include "Integers.h"
#include "TensorBuilder.h"

namespace refold::nests {

/// For each buffer, the tensor that holds its contents and has not been stored
/// in it yet. Null for a new buffer, which nothing has written.
using Contents = llvm::MapVector<Value, Value>;

/// Whether `op`, or one after it in its block, may write or free `buffer`.
bool mayWriteFrom(Operation *op, Value buffer);

/// What `root` holds, if it is a constant global.
TypedAttr constantIn(Value root);

/// Resolves the source's accesses to elements of root buffers, which are the
/// memrefs behind all views. Converts between those buffers and tensors.
class Memory {
public:
  struct Element {
    const Buffer *buffer;
    Exprs indices;
  };

  /// `builder` stands in front of the op that is at hand.
  Memory(OpBuilder &builder, const Contents &contents, Formulas &formulas,
         Dataflow &dataflow, Integers &integers, TensorBuilder &tensors)
      : builder(builder), contents(contents), pool(formulas.pool),
        facts(formulas.facts), formulas(formulas), dataflow(dataflow),
        integers(integers), tensors(tensors) {}

  /// Announces an allocation inside the nest, with a bound for each extent.
  void declare(Value allocation, Indices extents);
  /// A buffer of one element, for the scalar `root` that a loop carries.
  const Buffer &createCell(Value root);
  /// Ends the life of such an allocation or cell.
  void release(Value root, Summary &summary);

  /// The element that the source accesses at `loc`. That it exists is
  /// checked at run time.
  Element locate(Value array, ArrayRef<Expr> indices, const Domain &domain,
                 function_ref<Expr(Value)> valueOf, Location loc);
  /// Answers `read` with what its buffer held before the first nest.
  void readInitial(const Read &read);
  /// Creates the tensor that `buffer` holds after `writes`.
  Value buildFinal(const Buffer &buffer, const Summary &writes);

  /// The roots outside the nests, in the order of their first access.
  ArrayRef<Value> getRoots() const { return roots; }
  /// Those that a raised nest has written.
  DenseSet<Value> written;

private:
  struct Array : Buffer {
    /// The extents of the root.
    Indices shape;
    /// Whether elements are addressed by their row-major position.
    bool isFlat = false;
    /// Unless there are none, the flat root is cut into rows of these extents.
    Indices rows;
    /// What it holds before the first nest. Null for one inside a nest.
    Formula *initial = nullptr;
  };

  Array &createArray(Value root, ArrayRef<AffineExpr> rows);
  Value findCanonicalRoot(Value root);
  bool requireInside(const Domain &domain, ArrayRef<Expr> indices,
                     const Buffer &buffer, Location loc);
  Value buildInitial(const Array &array, Value tensor);

  OpBuilder &builder;
  const Contents &contents;
  ExprPool &pool;
  const Facts &facts;
  Formulas &formulas;
  Dataflow &dataflow;
  Integers &integers;
  TensorBuilder &tensors;
  std::deque<Array> storage;
  DenseMap<Value, Array *> arrays;
  DenseMap<Value, Indices> locals;
  SmallVector<Value> roots;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_MEMORY_H
