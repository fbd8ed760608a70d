//===- CodeCache.cpp - Compiled code on disk ------------------------------===//

#include "Compilation.h"

#include "refold/Support/CacheFile.h"
#include "refold/Target/CPU/Chips.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

static std::string getKey(const CompileJob &job, const TargetMachine &machine) {
  const auto &[source, options, layouts, suffix] = job;
  std::string key =
      pack(source, layouts, suffix, options.getPassOptions(),
           options.getStartAfter(), options.hasVariants(),
           describeFile(options.getLibdevice()), machine.getTargetCPU().str(),
           machine.getTargetFeatureString().str());
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<RefoldDialect>();
  raw_string_ostream(key) << cpu::describe(&context, machine,
                                           options.getArch().empty());
  return key;
}

Expected<Code> engine::findOrCompile(const CompileJob &job,
                                     const TargetMachine &machine) {
  if (!job.options.isCached())
    return perform(job);
  CacheFile file("kernels", getKey(job, machine));
  if (std::optional<std::string> bytes = file.read()) {
    StringRef rest = *bytes;
    return unpack<Code>(rest);
  }
  Expected<Code> code = perform(job);
  if (code)
    consumeError(file.write(pack(*code)));
  return code;
}
