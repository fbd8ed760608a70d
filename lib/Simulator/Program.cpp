//===- Program.cpp - Device code, compiled for the host -------------------===//

#include "Program.h"

#include "Steps.h"
#include "refold/Support/Llvm.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace refold;
using namespace refold::sim;

/// The first number in an attribute of a kernel.
static std::optional<unsigned> getBound(const Function &kernel,
                                        StringRef name) {
  StringRef numbers = kernel.getFnAttribute(name).getValueAsString();
  if (unsigned bound; to_integer(numbers.split(',').first, bound) && bound)
    return bound;
  return std::nullopt;
}

static unsigned getMaxThreads(const Function &kernel) {
  return getBound(kernel, "nvvm.reqntid")
      .value_or(getBound(kernel, "nvvm.maxntid").value_or(1024));
}

static unsigned getRegisters(const Function &kernel) {
  constexpr unsigned registerFile = 64 << 10, granule = 8;
  unsigned threads =
      getMaxThreads(kernel) * getBound(kernel, "nvvm.minctasm").value_or(1);
  return std::min(
      alignDown(registerFile / threads, granule),
      alignTo(getBound(kernel, "nvvm.maxnreg").value_or(256), granule));
}

/// Enough for the hooks, and for each value to be spilled to a place of its own
/// a few times. Pages that no thread touches cost nothing.
static size_t getStackBytes(Module &module) {
  const DataLayout &layout = module.getDataLayout();
  size_t bytes = 256 << 10;
  for (Function &function : module) {
    for (Instruction &instruction : instructions(function)) {
      if (instruction.getType()->isSized())
        bytes += 32 + 4 * layout.getTypeAllocSize(instruction.getType());
      if (auto *alloca = dyn_cast<AllocaInst>(&instruction))
        bytes +=
            alloca->getAllocationSize(layout).value_or(TypeSize::getZero());
    }
  }
  return bytes;
}

static Error verify(const Module &module) {
  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream))
    return complain("{0}", StringRef(problems).trim());
  return Error::success();
}

/// Rewrites device code for the host. It then exports only `entry.NAME` for
/// each kernel, and `table.INDEX` for each variable.
Error Program::Impl::translate(Module &module) {
  SmallVector<Function *> functions;
  SmallVector<std::pair<Function *, std::string>> entries;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    functions.push_back(&function);
    if (function.getCallingConv() == CallingConv::PTX_Kernel) {
      kernels[function.getName()] = {nullptr, getMaxThreads(function),
                                     getRegisters(function)};
      entries.emplace_back(&function, function.getName());
    }
    // The module's names must not hide the C library's.
    function.setName("");
    function.setLinkage(GlobalValue::PrivateLinkage);
  }
  for (Function *function : functions) {
    if (Error error = raiseInlineAsm(*function))
      return error;
    traceWgmmaRegisters(*function);
  }
  if (Error error = instrument(module, sites))
    return error;
  if (Error error = retarget(module))
    return error;

  for (auto [index, variable] : enumerate(module.globals())) {
    tables.push_back(
        {nullptr,
         module.getDataLayout().getTypeAllocSize(variable.getValueType()),
         /*writable=*/false, variable.getName().str()});
    variable.setName("table." + Twine(index));
    variable.setLinkage(GlobalValue::ExternalLinkage);
  }
  outline(module, functions);
  for (auto &[function, name] : entries)
    addPackedEntry(*function, "entry." + name);
  stackBytes = getStackBytes(module);
  return verify(module);
}

template <typename Pointer>
static Error lookUp(LoadedObject &code, const Twine &name, Pointer &pointer) {
  Expected<orc::ExecutorAddr> address = code.lookUp(name);
  if (!address)
    return address.takeError();
  pointer = address->toPtr<Pointer>();
  return Error::success();
}

Error Program::Impl::load(StringRef object) {
  if (Error error = code.load(object))
    return error;
  for (auto &[name, kernel] : kernels)
    if (Error error = lookUp(code, "entry." + name, kernel.entry))
      return error;
  for (auto [index, table] : enumerate(tables))
    if (Error error = lookUp(code, "table." + Twine(index), table.begin))
      return error;
  return Error::success();
}

Error Program::Impl::build(const Module &source) {
  std::unique_ptr<Module> module = CloneModule(source);
  StripDebugInfo(*module);
  // A kernel runs once or twice, so the time to compile it is what counts.
  Expected<std::string> object =
      compileForHost(*module, CodeGenOptLevel::None,
                     [&](TargetMachine &) { return translate(*module); });
  return object ? load(*object) : object.takeError();
}

Program::Program() : impl(std::make_unique<Impl>()) {}
Program::~Program() = default;

Expected<std::unique_ptr<Program>> Program::compile(const Module &module) {
  std::unique_ptr<Program> program(new Program);
  if (Error error = program->impl->build(module))
    return complain("cannot simulate the device code: {0}",
                    toString(std::move(error)));
  return program;
}

unsigned Program::getNumBarriers() const {
  return impl->sites.count(Site::Barrier);
}

unsigned Program::getNumWaits() const {
  return impl->sites.count(Site::CopyWait);
}
