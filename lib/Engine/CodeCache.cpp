//===- CodeCache.cpp - Compiled code on disk ------------------------------===//

#include "CodeCache.h"

#include "refold/Target/CPU/Chips.h"

using namespace llvm;
using namespace refold;
using namespace refold::engine;

CacheEntry::CacheEntry(const Source &source, const Options &options,
                       const Layouts &layouts, const TargetMachine &machine) {
  if (!options.isCached())
    return;

  std::string key, libdevice = describeFile(options.getLibdevice());
  raw_string_ostream os(key);
  for (StringRef part : std::initializer_list<StringRef>{
           source.bytes, source.filename, source.entry, machine.getTargetCPU(),
           machine.getTargetFeatureString(), libdevice,
           options.getStartAfter()})
    os << pack(part.size()) << part;
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<RefoldDialect>();
  os << cpu::describe(&context, machine, options.getArch().empty());
  for (const auto &[pass, text] : options.getPassOptions())
    os << pack(pass + text);
  for (const Layout &layout : layouts) {
    interleaveComma(layout.strides, os);
    os << '/' << layout.multiple << ';';
  }
  file.emplace("kernels", key);
}

std::optional<Code> CacheEntry::read() const {
  std::optional<std::string> bytes = file ? file->read() : std::nullopt;
  if (!bytes)
    return std::nullopt;
  StringRef rest = *bytes;
  return unpack<Code>(rest);
}

void CacheEntry::write(const Code &code) const {
  if (file)
    consumeError(file->write(pack(code)));
}
