//===- Executable.cpp - A kernel's code in this process -------------------===//

#include "Executable.h"

#include "refold/Engine/Failure.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

Error Executable::link(const Code &compiled) {
  auto lookUp = [&](const Twine &prefix, orc::ExecutorAddr &toPlan,
                    orc::ExecutorAddr &toRun) {
    Error error = code.lookUp(prefix + "_plan").moveInto(toPlan);
    return error ? std::move(error)
                 : code.lookUp(prefix + "_run").moveInto(toRun);
  };
  if (Error error = code.load(compiled.object))
    return error;
  if (compiled.preparing.bytes > 0) {
    if (Error error = lookUp("refold_prepare", plan, run))
      return error;
    preparer = {compiled.preparing.bytes, plan.toPtr<RefoldPlan>(),
                run.toPtr<RefoldRun>()};
    preparing = compiled.preparing;
  }
  return lookUp("refold", plan, run);
}

Expected<std::unique_ptr<Executable>> Executable::load(const Code &compiled) {
  auto executable = std::make_unique<Executable>();
  if (Error error = executable->link(compiled))
    return Failure::create(Failure::Kind::Compile,
                           "cannot load the kernel: {0}",
                           toString(std::move(error)));
  return executable;
}
