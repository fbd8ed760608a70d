//===- Dataflow.cpp - Reads and writes in sequence ------------------------===//

#include "Dataflow.h"

using namespace refold;
using namespace refold::nests;

/// Caps the writes to one buffer in a summary. Each adds a select to every
/// read, and a solver query to every other write.
constexpr unsigned maxPieces = 16;

Read Dataflow::createRead(const Buffer &buffer, const Domain &domain,
                          ArrayRef<Expr> indices, Location loc) {
  return {&buffer, domain, Exprs(indices),
          &formulas.add(Formula::Kind::Choice, loc, domain.extents,
                        buffer.element)};
}

/// Solves `write.indices = indices` for the axes from `shared` on. An index
/// with several of them, such as 8 * i + j, is split into digits.
std::optional<Dataflow::Source> Dataflow::findSource(const Write &write,
                                                     unsigned shared,
                                                     const Domain &domain,
                                                     ArrayRef<Expr> indices) {
  Source source{pool.boolean(true), pointOf(pool, write.extents)};
  // The axes that are yet to be solved for.
  AxisSet open = 0;
  for (unsigned axis : llvm::seq<unsigned>(shared, write.extents.size())) {
    open |= source.point[axis]->axes;
    source.point[axis] = literal(pool, 0);
  }
  auto dims = llvm::to_vector(llvm::seq(indices.size()));
  while (!dims.empty()) {
    // An index with few such axes goes first, and may settle those of others.
    auto *next = std::ranges::min_element(dims, {}, [&](size_t dim) {
      return llvm::popcount(pool.index(write.indices[dim])->axes & open);
    });
    AffineExpr written = write.indices[*next];
    Expr rest =
        minus(indices[*next], evaluateAt(pool.index(written), source.point));
    dims.erase(next);

    SmallVector<std::pair<int64_t, unsigned>> digits;
    for (auto [axis, extent] : llvm::enumerate(write.extents))
      if (int64_t weight = coefficientOf(written, axis);
          weight != 0 && (open & axisBit(axis))) {
        digits.emplace_back(std::abs(weight), axis);
        open &= ~axisBit(axis);
        if (weight < 0)
          rest = plus(rest, pool.index((extent - 1) * -weight));
      }
    // The lower digits together have to stay below the weight of the next.
    llvm::sort(digits);
    AffineExpr span = getAffineConstantExpr(0, pool.getContext());
    for (auto [weight, axis] : digits) {
      if (!facts.holds(boxOf(pool, write.extents),
                       nonNegative(pool, weight - 1 - span)))
        return std::nullopt;
      span = span + (write.extents[axis] - 1) * weight;
    }
    for (auto [weight, axis] : llvm::reverse(digits)) {
      AffineExpr extent = write.extents[axis];
      Expr digit = facts.divide(domain, rest, weight);
      source.condition = both(
          source.condition, asAffine(digit) ? isWithin(digit, extent)
                                            : isWithin(rest, extent * weight));
      rest = minus(rest, times(digit, weight));
      source.point[axis] = coefficientOf(written, axis) > 0
                               ? digit
                               : minus(pool.index(extent - 1), digit);
    }
    source.condition = both(source.condition, isZero(rest));
  }
  if (open)
    return std::nullopt;
  source.condition =
      both(source.condition, evaluateAt(write.mask, source.point));
  return source;
}

/// The same, and a refusal if there is none.
std::optional<Dataflow::Source>
Dataflow::requireSource(const Write &write, unsigned shared,
                        const Domain &domain, ArrayRef<Expr> indices) {
  std::optional<Source> source = findSource(write, shared, domain, indices);
  if (!source)
    refuse(write.loc, "the subscripts of a store do not tell which iteration "
                      "wrote an element");
  return source;
}

void Dataflow::requireInvertible(const Write &write) {
  const Indices &extents = write.buffer->extents;
  requireSource(write, /*shared=*/0, boxOf(pool, extents),
                pointOf(pool, extents));
}

/// Whether `write` reaches all that `other` does, at each point of `around`.
bool Dataflow::covers(const Write &write, const Write &other,
                      const Domain &around) {
  Domain domain{other.extents, both(around.guard, other.mask)};
  std::optional<Source> source =
      findSource(write, around.rank(), domain, asExprs(pool, other.indices));
  return source && facts.holds(domain, source->condition);
}

bool Dataflow::answer(Read &read, Expr condition, Expr value) {
  condition = facts.simplify(read.domain, condition);
  if (condition->isBool(false))
    return true;
  Formula &result = *read.result;
  result.value = value;
  if (condition->isBool(true))
    return false;
  read.domain = read.domain.where(negate(condition));
  read.result = &formulas.add(Formula::Kind::Choice, result.loc, result.extents,
                              value->type);
  result.value = select(condition, value, read.result->here());
  return true;
}

bool Dataflow::answer(Read &read, ArrayRef<Write> writes, unsigned shared) {
  for (const Write &write : llvm::reverse(writes)) {
    if (write.buffer != read.buffer)
      continue;
    std::optional<Source> source =
        requireSource(write, shared, read.domain, read.indices);
    if (source && !answer(read, source->condition,
                          evaluateAt(write.value, source->point)))
      return false;
  }
  return true;
}

void Dataflow::append(Summary &summary, Summary later, const Domain &around) {
  for (Read &read : later.reads)
    if (!refusal && answer(read, summary.writes, around.rank()))
      summary.reads.push_back(read);
  for (const Write &write : later.writes) {
    if (refusal)
      return;
    auto isPiece = [&](const Write &old) { return old.buffer == write.buffer; };
    llvm::erase_if(summary.writes, [&](const Write &old) {
      return isPiece(old) && covers(write, old, around);
    });
    summary.writes.push_back(write);
    if (llvm::count_if(summary.writes, isPiece) > maxPieces)
      refuse(write.loc, "a buffer is written in more than " + Twine(maxPieces) +
                            " pieces");
  }
}
