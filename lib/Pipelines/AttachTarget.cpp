//===- AttachTarget.cpp - refold-attach-target ----------------------------===//

#include "refold/Target/CPU/Chips.h"
#include "refold/Target/GPU/Chips.h"
#include "refold/Target/GPU/Machine.h"

#define GEN_PASS_DEF_ATTACHTARGETPASS
#include "refold/Pipelines/Passes.h"

using namespace refold;

static llvm::Expected<TargetAttr> describe(MLIRContext *context,
                                           StringRef arch) {
  if (nvptx::isArch(arch))
    return simt::chipOf(arch).toAttribute(context);
  auto machine = cpu::createMachine(arch);
  if (!machine)
    return machine.takeError();
  return cpu::describe(context, **machine, arch.empty());
}

namespace {
struct AttachTarget : refold::impl::AttachTargetPassBase<AttachTarget> {
  using Base::Base;

  void runOnOperation() override {
    if (keep && getOperation()->hasAttr(TargetAttr::attributeName))
      return;
    auto error = [&] { return emitError(getOperation().getLoc()); };
    TargetAttr own;
    if (llvm::Error failure = describe(&getContext(), arch).moveInto(own)) {
      error() << llvm::toString(std::move(failure));
      return signalPassFailure();
    }
    auto pick = [](int64_t given, int64_t otherwise) {
      return given == -1 ? otherwise : given;
    };
    auto target = TargetAttr::getChecked(
        error, &getContext(), pick(vectorBits, own.getVectorBits()),
        pick(vectorRegisters, own.getVectorRegisters()),
        pick(l1Bytes, own.getL1Bytes()), pick(l2Bytes, own.getL2Bytes()),
        pick(cores, own.getCores()), pick(block, own.getBlock()),
        own.getWarps(), pick(dotTerms, own.getDotTerms()), own.getChip());
    if (!target)
      return signalPassFailure();
    getOperation()->setAttr(TargetAttr::attributeName, target);
  }
};
} // namespace
