//===- AxisClasses.cpp - Axes that stages can tile together ---------------===//

#include "refold/Analysis/AxisClasses.h"

using namespace refold;

unsigned AxisClasses::enrol(const void *owner, unsigned count) {
  auto [entry, isNew] = firstMember.try_emplace(owner, owners.size());
  if (isNew) {
    owners.append(count, owner);
    classes.grow(owners.size());
  }
  return entry->second;
}

unsigned AxisClasses::enrol(Value array) {
  return enrol(array.getAsOpaquePointer(),
               cast<ShapedType>(array.getType()).getRank());
}

void AxisClasses::add(StageOp op, const Stage &stage, bool isSummed) {
  unsigned axes = enrol(op, stage.axes.size());
  for (auto [position, axis] : llvm::enumerate(stage.axes))
    if (axis.reduces && !isSummed)
      entangled.push_back(axes + position);

  // A local array was made with explicit extents, so this creates nothing.
  OpBuilder unused(op.getContext());
  auto access = [&](Value array, ArrayRef<AffineExpr> indices) {
    if (!array || !isa<ShapedType>(array.getType()) || !isLocal(array))
      return;
    unsigned dims = enrol(array);
    for (auto [dim, extent] : llvm::enumerate(extentsOf(unused, array))) {
      std::optional<unsigned> axis =
          indices.empty() ? std::nullopt : asAxis(indices[dim]);
      if (axis && stage.axes[*axis].extent == extent)
        classes.join(dims + dim, axes + *axis);
      else
        entangled.push_back(dims + dim);
    }
  };
  walk(stage.roots(), [&](Expr part) { access(part->source, part->indices); });
  for (auto [number, output] : llvm::enumerate(stage.outputs))
    access(output.buffer ? output.buffer : op.getResult(number),
           output.indices);
}

void AxisClasses::add(AccumulateOp op) {
  if (isLocal(op.getDest()))
    tie(op.getDest(), op.getResult());
  OpBuilder unused(op.getContext());
  unsigned from = enrol(op.getValue()), to = enrol(op.getResult());
  int64_t dropped = op.getType().getRank() - op.getValue().getType().getRank();
  for (auto [dim, offset] : llvm::enumerate(op.getStaticOffsets())) {
    int64_t own = int64_t(dim) - dropped;
    if (own < 0)
      entangled.push_back(to + dim);
    else if (offset != 0 || extentOf(unused, op.getValue(), own) !=
                                extentOf(unused, op.getDest(), dim))
      entangled.append({unsigned(from + own), unsigned(to + dim)});
    else
      classes.join(from + own, to + dim);
  }
}

void AxisClasses::tie(Value first, Value second) {
  unsigned left = enrol(first), right = enrol(second);
  for (int64_t dim : llvm::seq(cast<ShapedType>(first.getType()).getRank()))
    classes.join(left + dim, right + dim);
}

bool AxisClasses::isSeparable(unsigned id) const {
  auto isMember = [&](unsigned member) {
    return classes.findLeader(member) == id;
  };
  llvm::SmallPtrSet<const void *, 16> seen;
  for (auto [member, owner] : llvm::enumerate(owners))
    if (isMember(member) && !seen.insert(owner).second)
      return false;
  return llvm::none_of(entangled, isMember);
}

void refold::matchAxesByReads(ArrayRef<Expr> from, ArrayRef<Expr> to,
                              Indices &point) {
  Exprs own = readsOf(from), others = readsOf(to);
  for (Expr read : own) {
    auto isAlike = [&](Expr one) { return one->source == read->source; };
    if (llvm::count_if(own, isAlike) == 1 &&
        llvm::count_if(others, isAlike) == 1)
      for (auto [index, other] :
           llvm::zip(read->indices, (*llvm::find_if(others, isAlike))->indices))
        if (asAxis(index) && asAxis(other))
          point[*asAxis(index)] = other;
  }
}
