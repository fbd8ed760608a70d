//===- CloseLoop.cpp - Reads and writes across iterations -----------------===//
//
// Each write either moves with the induction variable, as y[i] does, or stays
// on the same elements, its footprint. If it moves, no two iterations may write
// the same element. If it stays, the loop carries the footprint's contents: an
// accumulator if an iteration reads what the last one left, or else scratch.
//
//===----------------------------------------------------------------------===//

#include "Dataflow.h"

using namespace refold;
using namespace refold::nests;
using Kind = Formula::Kind;

/// Whether `write` may reach `indices` in the iterations `which` along `axis`.
bool Dataflow::mayMeet(const Domain &domain, ArrayRef<Expr> indices,
                       const Write &write, unsigned axis, Iterations which) {
  // The write's iteration gets axes of its own.
  Indices other = identityIndices(write.extents.size(), pool.getContext());
  Expr meets = pool.boolean(true);
  for (unsigned own : llvm::seq<unsigned>(axis, other.size())) {
    other[own] = pool.axis(maxAxes + own);
    meets = both(meets, isWithin(pool.index(other[own]), write.extents[own]));
  }
  meets = both(meets, substitute(write.mask, other));
  for (auto [index, written] : llvm::zip_equal(indices, write.indices))
    meets = both(meets,
                 isZero(minus(index, pool.index(written.replaceDims(other)))));
  AffineExpr gap = pool.axis(axis) - other[axis];
  if (which == Iterations::Earlier)
    meets = both(meets, nonNegative(pool, gap - 1));
  if (which == Iterations::Other)
    meets = both(meets, negate(isZero(pool.index(gap))));
  return facts.mayHold(domain, meets);
}

bool Dataflow::mayMeet(const Write &first, const Write &second,
                       const Domain &inside, Iterations which) {
  return mayMeet({first.extents, both(inside.guard, first.mask)},
                 asExprs(pool, first.indices), second, inside.rank() - 1,
                 which);
}

/// `read` in the first iteration along `axis`.
static Read atFirstIteration(Read read, unsigned axis) {
  ExprPool &pool = *read.domain.guard->pool;
  Expr runs = isNonEmpty(pool, read.domain.extents[axis]);
  read.domain.extents[axis] = getAffineConstantExpr(1, pool.getContext());
  Exprs point = pointOf(pool, read.domain.extents);
  read.domain.guard = both(runs, evaluateAt(read.domain.guard, point));
  for (Expr &index : read.indices)
    index = evaluateAt(index, point);
  return read;
}

bool Dataflow::answerFromEarlier(Read &read, const Write &write, unsigned axis,
                                 Summary &loop) {
  if (!mayMeet(read.domain, read.indices, write, axis, Iterations::Earlier))
    return true;
  std::optional<Source> source =
      findSource(write, axis, read.domain, read.indices);
  if (!source) {
    refuse(write.loc, "an iteration needs what earlier ones have written");
    return true;
  }
  Expr now = pool.index(pool.axis(axis));
  Expr previous = pool.index(pool.axis(axis) - 1);
  Expr condition = both(source->condition,
                        atLeastZero(minus(previous, source->point[axis])));
  Expr value = evaluateAt(write.value, source->point);
  if (source->point[axis] != previous ||
      !facts.holds(read.domain.where(atLeastZero(previous)), condition))
    return answer(read, condition, value);

  // y[i - 1] is a value that the loop carries.
  Read first = atFirstIteration(read, axis);
  loop.reads.push_back(
      createRead(*read.buffer, first.domain, first.indices, read.result->loc));
  Exprs next = pointOf(pool, read.domain.extents);
  next[axis] = plus(now, literal(pool, 1));
  Formula &carried = *read.result;
  carried.kind = Kind::Carried;
  carried.axis = axis;
  carried.loop = loopsClosed;
  carried.init = loop.reads.back().result->here();
  carried.value = evaluateAt(value, next);
  return false;
}

/// A write of `group` that covers the rest, whatever the iteration.
std::optional<Write> Dataflow::findFootprint(ArrayRef<Write> group,
                                             const Domain &inside) {
  for (Write footprint : group) {
    Expr steady = pool.boolean(true);
    for (Expr part : conjunctsOf(footprint.mask))
      if (!part->uses(inside.rank() - 1))
        steady = both(steady, part);
    for (Expr mask : {steady, pool.boolean(true)}) {
      footprint.mask = mask;
      if (llvm::all_of(group, [&](const Write &write) {
            return covers(footprint, write, inside);
          }))
        return footprint;
    }
  }
  return std::nullopt;
}

/// Makes the loop carry the contents of `footprint`, which `group` writes.
void Dataflow::carry(Write footprint, ArrayRef<Write> group,
                     const Domain &inside, Summary &body, Summary &loop) {
  const Buffer &buffer = *footprint.buffer;
  unsigned axis = inside.rank() - 1;
  Location loc = group.back().loc;
  Formula &carried =
      formulas.add(Kind::Carried, loc, footprint.extents, buffer.element);
  carried.axis = axis;
  carried.loop = loopsClosed;

  Domain domain{footprint.extents, both(inside.guard, footprint.mask)};
  Exprs indices = asExprs(pool, footprint.indices);
  Read next = createRead(buffer, domain, indices, loc);
  carried.value = next.result->here();
  if (answer(next, group, inside.rank()))
    next.result->value = carried.here();

  llvm::erase_if(body.reads, [&](Read &read) {
    if (read.buffer != &buffer || llvm::none_of(group, [&](const Write &write) {
          return mayMeet(read.domain, read.indices, write, axis,
                         Iterations::Earlier);
        }))
      return false;
    footprint.value = carried.here();
    return !answer(read, footprint, inside.rank());
  });

  footprint.extents[axis] = getAffineConstantExpr(1, pool.getContext());
  domain.extents = footprint.extents;
  loop.reads.push_back(createRead(buffer, domain, indices, loc));
  carried.init = loop.reads.back().result->here();
  carried.partner =
      &formulas.add(Kind::Final, loc, footprint.extents, buffer.element);
  carried.partner->partner = &carried;
  footprint.value = carried.partner->here();
  loop.writes.push_back(footprint);
}

/// Refuses unless no other iteration writes what a moving write reaches.
void Dataflow::requireApart(ArrayRef<Write> moving, ArrayRef<Write> staying,
                            const Domain &inside) {
  for (auto [position, write] : llvm::enumerate(moving)) {
    auto meets = [&](Iterations which) {
      return [&, which](const Write &other) {
        return mayMeet(write, other, inside, which);
      };
    };
    if (llvm::any_of(llvm::drop_begin(moving, position),
                     meets(Iterations::Other)) ||
        llvm::any_of(staying, meets(Iterations::Any)))
      return refuse(write.loc, "a store moves with the loop, but may reach "
                               "an element that another iteration writes");
  }
}

/// Writes whose boxes overlap share a group, whatever their masks are. If one
/// overlaps two groups, all the writes are one group.
SmallVector<Writes> Dataflow::groupByOverlap(ArrayRef<Write> writes,
                                             const Domain &inside) {
  auto unmasked = [&](Write write) {
    write.mask = pool.boolean(true);
    return write;
  };
  SmallVector<Writes> groups;
  bool isTangled = false;
  for (const Write &write : writes) {
    auto overlaps = [&](ArrayRef<Write> group) {
      return llvm::any_of(group, [&](const Write &other) {
        return mayMeet(unmasked(write), unmasked(other), inside,
                       Iterations::Any);
      });
    };
    auto *group = llvm::find_if(groups, overlaps);
    if (group == groups.end())
      group = &groups.emplace_back();
    else
      isTangled |= std::any_of(group + 1, groups.end(), overlaps);
    group->push_back(write);
  }
  if (isTangled)
    return {Writes(writes)};
  return groups;
}

void Dataflow::closeBuffer(const Buffer &buffer, const Domain &inside,
                           Summary &body, Summary &loop) {
  unsigned axis = inside.rank() - 1;
  auto moves = [&](AffineExpr index) { return index.isFunctionOfDim(axis); };
  Writes moving, staying;
  for (const Write &write : body.writes)
    if (write.buffer == &buffer)
      (llvm::any_of(write.indices, moves) ? moving : staying).push_back(write);
  requireApart(moving, staying, inside);
  if (refusal)
    return;
  for (const Write &write : llvm::reverse(moving))
    llvm::erase_if(body.reads, [&](Read &read) {
      return read.buffer == &buffer &&
             !answerFromEarlier(read, write, axis, loop);
    });

  SmallVector<Writes> groups = groupByOverlap(staying, inside);
  for (ArrayRef<Write> group : groups) {
    std::optional<Write> footprint = findFootprint(group, inside);
    if (footprint) {
      carry(*footprint, group, inside, body, loop);
      continue;
    }
    if (groups.size() > 1 || !moving.empty() ||
        inside.rank() + buffer.extents.size() > maxDepth)
      return refuse(group.back().loc, "the stores to a buffer overlap in part");
    // No write covers the rest, so the loop carries the whole buffer.
    Write whole{&buffer, group.back().loc, inside.extents, pool.boolean(true)};
    whole.extents.append(buffer.extents);
    Exprs point = pointOf(pool, whole.extents);
    for (Expr index : llvm::drop_begin(point, axis + 1))
      whole.indices.push_back(asAffine(index));
    carry(whole, group, inside, body, loop);
  }
  // A footprint may span more than its writes reach, so these go on top.
  loop.writes.append(moving);
}

Summary Dataflow::closeLoop(Summary body, const Domain &inside) {
  ++loopsClosed;
  llvm::SetVector<const Buffer *> buffers;
  for (const Write &write : body.writes)
    buffers.insert(write.buffer);
  Summary loop;
  for (const Buffer *buffer : buffers)
    if (!refusal)
      closeBuffer(*buffer, inside, body, loop);
  loop.reads.append(body.reads);
  return loop;
}
