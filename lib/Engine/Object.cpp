//===- Object.cpp - A kernel's code, ready to link ------------------------===//

#include "refold/Engine/Object.h"

#include "Compilation.h"
#include "refold/Engine/Failure.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

Expected<Object> refold::engine::emitObject(const Source &source,
                                            const Options &options) {
  if (options.getTarget() == engine::Target::CudaSim)
    return Failure::create(Failure::Kind::Compile,
                           "the target of a library must be cpu or cuda");
  auto created = createHostMachine(options);
  if (!created)
    return created.takeError();
  const TargetMachine &machine = **created;
  Triple host(sys::getProcessTriple());
  if (machine.getTargetTriple().getArch() != host.getArch())
    return Failure::create(Failure::Kind::Compile,
                           "a library for '{0}' cannot be linked here: the "
                           "runtime is built for {1}",
                           options.getArch(), host.getArchName());

  Expected<Code> code =
      perform(CompileJob{source, options.with("variants", "false")});
  if (!code)
    return code.takeError();
  Object object{std::move(*code)};
  for (const SubtargetFeatureKV &feature :
       machine.getMCSubtargetInfo()->getEnabledProcessorFeatures())
    object.features.emplace_back(feature.Key);
  object.arch = options.isForGpu() ? options.getArch() : machine.getTargetCPU();
  return object;
}
