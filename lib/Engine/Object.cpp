//===- Object.cpp - A kernel's code, ready to link ------------------------===//

#include "refold/Engine/Object.h"

#include "Compilation.h"
#include "Variants.h"
#include "refold/Engine/Failure.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

/// Each variant would need a prepared block of its own, and repeats the
/// constants.
static bool suitsVariants(const Code &code) {
  constexpr size_t mostBytes = 1 << 20;
  return code.preparing.bytes == 0 && code.object.size() <= mostBytes;
}

static Error addVariants(Object &object, const FreeExtents &free,
                         const Source &source, const Options &options) {
  for (const Ranges &ranges : chooseLibraryRanges(free)) {
    Layouts layouts(object.signature.inputs.size());
    addRanges(free, ranges, layouts);
    std::string suffix = "_" + std::to_string(object.variants.size());
    Expected<Code> code = perform(CompileJob{source, options, layouts, suffix});
    if (code && suitsVariants(*code))
      object.variants.push_back({std::move(code->object), std::move(layouts)});
    if (Error error = dropIfCompileFailure(code.takeError()))
      return error;
  }
  return Error::success();
}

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

  Options general = options.with("variants", "false");
  Expected<Code> code =
      perform(CompileJob{source, options.isForGpu() ? general : options});
  if (!code)
    return code.takeError();
  FreeExtents free = code->signature.free;
  // With hints, that code was only for their ranges.
  if (!chooseFirstRanges(free).empty())
    code = perform(CompileJob{source, general});
  if (!code)
    return code.takeError();
  Object object{std::move(*code)};
  if (suitsVariants(object))
    if (Error error = addVariants(object, free, source, options))
      return error;
  for (const SubtargetFeatureKV &feature :
       machine.getMCSubtargetInfo()->getEnabledProcessorFeatures())
    object.features.emplace_back(feature.Key);
  object.arch = options.isForGpu() ? options.getArch() : machine.getTargetCPU();
  return object;
}
