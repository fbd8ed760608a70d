//===- LoadedObject.cpp - An object file in this process ------------------===//

#include "refold/Support/LoadedObject.h"
#include "refold/Support/Llvm.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

using namespace llvm;
using namespace refold;

LoadedObject::LoadedObject() = default;
LoadedObject::~LoadedObject() = default;

Error LoadedObject::load(StringRef object, ArrayRef<runtime::Builtin> hooks) {
  registerLlvmTargets();
  // A kernel has no constructors for a platform to run.
  if (Error error = orc::LLJITBuilder()
                        .setPlatformSetUp(orc::setUpInactivePlatform)
                        .create()
                        .moveInto(jit))
    return error;
  jit->getExecutionSession().setErrorReporter(
      [this](Error error) { complaints += toString(std::move(error)) + "\n"; });

  orc::SymbolMap builtins;
  std::span own = runtime::getBuiltins();
  for (auto [name, address] : concat<const runtime::Builtin>(own, hooks))
    builtins[jit->mangleAndIntern(name)] =
        orc::ExecutorSymbolDef::fromPtr(address);
  if (Error error = jit->getMainJITDylib().define(
          orc::absoluteSymbols(std::move(builtins))))
    return error;
  return jit->addObjectFile(MemoryBuffer::getMemBufferCopy(object));
}

Expected<orc::ExecutorAddr> LoadedObject::lookUp(const Twine &symbol) {
  Expected<orc::ExecutorAddr> address = jit->lookup(symbol.str());
  if (!address)
    return createStringError(complaints + toString(address.takeError()));
  return address;
}
