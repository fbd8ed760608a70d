//===- Dataflow.h - Which write each read sees ------------------*- C++ -*-===//
//
// Array dataflow analysis. The `Summary` of a piece of code lists its writes,
// and its upward-exposed reads: those that may see a value from before it.
// Joining two summaries, or closing a loop around one, "answers" reads with the
// values of writes, by solving their subscripts. For example,
//
//   for i < n: t[i + 1] = f(i)
//   ... t[k] ...          is f(k - 1) if 0 < k <= n, and else unanswered
//
// In the end only the initial contents of buffers are read. That has the effect
// of loop distribution, and of expanding the buffers that iterations reuse.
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

/// A read whose reaching write has not been found yet.
struct Read {
  const Buffer *buffer;
  /// The iterations in which it runs and is still unanswered.
  Domain domain;
  Exprs indices;
  /// Receives the answer.
  Formula *result;
  /// Whether the source makes this access, which is then in bounds.
  bool isInSource = false;
};

/// Stores `value` at `indices`, for each point of `extents` where `mask` holds.
/// The first axes are the loops around the summary, and the rest those in it.
struct Write {
  const Buffer *buffer;
  Location loc;
  Indices extents;
  Expr mask;
  Indices indices;
  Expr value;
};

using Writes = SmallVector<Write, 0>;

struct Summary {
  SmallVector<Read, 0> reads;
  /// In program order, so a later one overwrites an earlier one.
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

  /// These return whether `read` is still unanswered in some iterations.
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
