//===- Dataflow.h - Which write each read sees ------------------*- C++ -*-===//
//
// A piece of code is summed up by what it writes, and by the reads that it does
// not answer itself. Summaries compose in sequence and close over loops. Each
// step answers some reads with the values of writes, so that no buffer is left:
// loops are distributed, and a buffer that iterations reuse is expanded.
//
//===----------------------------------------------------------------------===//

#ifndef REFOLD_LIB_CONVERSION_FROMLOOPS_DATAFLOW_H
#define REFOLD_LIB_CONVERSION_FROMLOOPS_DATAFLOW_H

#include "Formulas.h"

namespace refold::nests {

/// An array that shares no element with another, or a value that a loop passes
/// from one iteration to the next.
struct Buffer {
  Value root;
  Type element;
  Indices extents;
};

/// A read that waits for the write whose value it sees.
struct Read {
  const Buffer *buffer;
  /// Where it happens, and has no answer yet.
  Domain domain;
  Exprs indices;
  /// Receives the answer.
  Formula *result;
  /// Whether the source makes this access, which is then in bounds.
  bool isInSource = false;
};

/// The axes past those of the loops around a summary are its own, and the
/// indices tell them apart.
struct Write {
  const Buffer *buffer;
  Location loc;
  Indices extents;
  /// The conditions inside the summarized code.
  Expr mask;
  Indices indices;
  Expr value;
};

using Writes = SmallVector<Write, 0>;

struct Summary {
  SmallVector<Read, 0> reads;
  /// A later one hides an earlier one.
  Writes writes;
};

/// Composes summaries: in sequence in Dataflow.cpp, and over a loop in
/// CloseLoop.cpp.
class Dataflow {
public:
  explicit Dataflow(Formulas &formulas)
      : formulas(formulas), pool(formulas.pool), facts(formulas.facts) {}

  Read createRead(const Buffer &buffer, const Domain &domain,
                  ArrayRef<Expr> indices, Location loc);
  /// Adds `later` to `summary`. Both run at each point of `around`.
  void append(Summary &summary, Summary later, const Domain &around);
  /// The summary of the innermost loop of `inside`, given that of its body.
  Summary closeLoop(Summary body, const Domain &inside);
  /// Refuses unless an element's indices tell which iteration wrote it.
  void requireInvertible(const Write &write);

  /// Only the first refusal counts. What is computed after it means nothing.
  void refuse(Location loc, const Twine &reason) {
    if (!refusal)
      refusal = {loc, reason.str()};
  }
  std::optional<Refusal> refusal;

private:
  /// The iteration of a write that reaches an element, if `condition` holds.
  struct Source {
    Expr condition;
    Exprs point;
  };
  enum class Iterations { Earlier, Other, Any };

  std::optional<Source> findSource(const Write &write, unsigned shared,
                                   const Domain &domain,
                                   ArrayRef<Expr> indices);
  std::optional<Source> requireSource(const Write &write, unsigned shared,
                                      const Domain &domain,
                                      ArrayRef<Expr> indices);
  bool covers(const Write &write, const Write &other, const Domain &around);
  bool mayMeet(const Domain &domain, ArrayRef<Expr> indices, const Write &write,
               unsigned axis, Iterations which);
  bool mayMeet(const Write &first, const Write &second, const Domain &inside,
               Iterations which);

  /// These return whether any of `read` is left.
  bool answer(Read &read, Expr condition, Expr value);
  bool answer(Read &read, ArrayRef<Write> writes, unsigned shared);
  bool answerFromEarlier(Read &read, const Write &write, unsigned axis,
                         Summary &loop);

  void requireApart(ArrayRef<Write> moving, ArrayRef<Write> staying,
                    const Domain &inside);
  SmallVector<Writes> groupByOverlap(ArrayRef<Write> writes,
                                     const Domain &inside);
  std::optional<Write> findFootprint(ArrayRef<Write> group,
                                     const Domain &inside);
  void carry(Write footprint, ArrayRef<Write> group, const Domain &inside,
             Summary &body, Summary &loop);
  void closeBuffer(const Buffer &buffer, const Domain &inside, Summary &body,
                   Summary &loop);

  Formulas &formulas;
  ExprPool &pool;
  const Facts &facts;
  /// Also the number of the loop that is being closed.
  unsigned loopsClosed = 0;
};

} // namespace refold::nests

#endif // REFOLD_LIB_CONVERSION_FROMLOOPS_DATAFLOW_H
