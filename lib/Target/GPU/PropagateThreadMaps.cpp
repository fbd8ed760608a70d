//===- PropagateThreadMaps.cpp - refold-gpu-layout ------------------------===//
//
// An array can stay in registers if all its stages give each element to the
// same thread. So contractions choose first, as they have the least freedom,
// and each choice spreads to the stages that read or write the same arrays.
//
//===----------------------------------------------------------------------===//

#include "Alignment.h"
#include "ChooseThreadMap.h"
#include "Kernel.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "refold/Analysis/AxisClasses.h"
#include "refold/Analysis/Cost.h"
#include "llvm/ADT/EquivalenceClasses.h"

#define GEN_PASS_DEF_GPULAYOUTPASS
#include "refold/Target/GPU/Passes.h"

using namespace refold;
using namespace refold::simt;

namespace {
struct Member {
  StageOp op;
  Stage stage;
  std::optional<Contraction> contraction;
  /// Its outputs, and all that it reads but a contraction's factors.
  Exprs places, sameMap;
};

class Propagation {
public:
  explicit Propagation(LoopOp kernel)
      : kernel(kernel), pool(kernel.getContext()),
        isLocal([kernel](Value array) { return isLocalTo(kernel, array); }),
        classes(isLocal) {
    kernel.walk([&](StageOp op) { add(op); });
    kernel.walk([&](LoopOp loop) { tieStates(loop); });
    bits = countBits();
  }

  void run() {
    for (Member &member : members)
      if (hasThreadMap(member.op))
        assign(member, ThreadMap(member.stage.schedule));
    for (spread(); Member *seed = findSeed(); spread())
      assign(*seed, seed->contraction
                        ? tileContraction(seed->stage, *seed->contraction,
                                          wishesOf(*seed), bits, machine)
                        : coalesce(seed->stage, largestAccesses(*seed), bits));
  }

private:
  void add(StageOp op) {
    Stage stage(pool, op);
    Member member{op, stage, matchContraction(stage), placesOf(stage, op)};
    Exprs roots = member.contraction ? stage.values() : stage.roots();
    roots.append(stage.inits());
    member.sameMap = member.places;
    member.sameMap.append(accessesOf(roots));
    classes.add(op, stage);
    members.push_back(std::move(member));
  }

  void tieStates(LoopOp loop) {
    for (auto [init, carried, next, result] :
         llvm::zip(loop.getInits(), loop.getCarried(),
                   loop.getYield().getValues(), loop.getResults()))
      if (isLocal(carried))
        for (Value state : {init, next, Value(result)}) {
          arrays.unionSets(carried, state);
          classes.tie(carried, state);
        }
  }

  /// Only a kernel that has come from a group says how many warps it has.
  unsigned countBits() const {
    SmallVector<Stage, 0> stages;
    for (const Member &member : members) {
      if (hasThreadMap(member.op))
        return member.stage.schedule.getThreads().size();
      stages.push_back(member.stage);
    }
    auto given = kernel->getAttrOfType<IntegerAttr>(LoopOp::warpsName);
    uint64_t warps = given ? given.getValue().getLimitedValue(machine.warps)
                           : machine.chooseWarps(stages);
    return laneBits + llvm::Log2_64(std::max<uint64_t>(1, warps));
  }

  /// The thread map that the array of `access` has so far, over the stage's
  /// axes.
  std::optional<ThreadBits> mapOf(Expr access) {
    auto found = maps.find(arrays.getOrInsertLeaderValue(access->source));
    if (found == maps.end() || !isPlain(access))
      return std::nullopt;
    return toAxes(found->second, access);
  }

  void assign(Member &member, const ThreadMap &map) {
    member.op.setScheduleAttr(map.toSchedule(kernel.getContext()));
    for (Expr access : member.sameMap)
      if (isLocal(access->source) && isPlain(access))
        maps.try_emplace(arrays.getOrInsertLeaderValue(access->source),
                         toDimensions(map.bits, access));
  }

  /// A stage follows an array that spans all its axes.
  bool follow(Member &member) {
    if (hasThreadMap(member.op) || member.contraction)
      return false;
    AxisSet own = privateAxesOf(member.stage);
    for (Expr access : member.sameMap)
      if (std::optional<ThreadBits> given = mapOf(access);
          given && access->axes == member.stage.allAxes() &&
          llvm::none_of(*given, [&](ThreadBit bit) { return bit.isOn(own); })) {
        assign(member, inherit(member.stage, *given));
        return true;
      }
    return false;
  }

  void spread() {
    while (llvm::count_if(members, [&](Member &one) { return follow(one); }))
      ;
  }

  Wishes wishesOf(const Member &member) {
    Wishes wishes;
    Exprs accesses = member.sameMap;
    accesses.append(accessesOf(member.stage.terms()));
    for (Expr access : accesses)
      if (std::optional<ThreadBits> given = mapOf(access);
          given && llvm::popcount(access->axes) > 1)
        wishes.maps.push_back(*given);
    for (auto [axis, own] : llvm::enumerate(member.stage.axes))
      if (!own.reduces &&
          !classes.isSeparable(classes.classOf(member.op, axis)))
        wishes.reducedLater |= axisBit(axis);
    if (std::optional<unsigned> axis =
            findFastAxis(member.stage, member.places.front()))
      wishes.stored = axisBit(*axis);
    return wishes;
  }

  /// A chain of contractions is followed from its head. Then come the other
  /// stages, the largest first.
  Member *findSeed() {
    auto priority = [&](const Member &member) -> std::pair<int, double> {
      if (hasThreadMap(member.op))
        return {-1, 0};
      if (!member.contraction)
        return {0, volumeOf(member.stage, member.stage.allAxes())};
      Wishes wishes = wishesOf(member);
      return {!wishes.maps.empty() ? 3 : wishes.reducedLater ? 2 : 1, 0};
    };
    Member *best = llvm::max_element(members, [&](auto &left, auto &right) {
      return priority(left) < priority(right);
    });
    return best == members.end() || hasThreadMap(best->op) ? nullptr : best;
  }

  /// Those that visit a new element at most points, with the ones in global
  /// memory first. Without any, the outputs decide.
  Exprs largestAccesses(const Member &member) const {
    constexpr double reuse = 4;
    Exprs large;
    for (bool local : {false, true})
      for (Expr access : member.sameMap)
        if (isLocal(access->source) == local &&
            volumeOf(member.stage, ~access->axes) < reuse)
          large.push_back(access);
    return large.empty() ? member.places : large;
  }

  LoopOp kernel;
  Model machine{TargetAttr::lookUp(kernel)};
  ExprPool pool;
  std::function<bool(Value)> isLocal;
  AxisClasses classes;
  SmallVector<Member, 0> members;
  unsigned bits;
  /// The values that one loop carries in one place are one array.
  llvm::EquivalenceClasses<Value> arrays;
  DenseMap<Value, ThreadBits> maps;
};

struct GpuLayout : refold::impl::GpuLayoutPassBase<GpuLayout> {
  void runOnOperation() override {
    for (LoopOp kernel : findKernels(getOperation()))
      Propagation(kernel).run();
  }
};
} // namespace
