//===- Options.h - The user's choices for one compilation -------*- C++ -*-===//

#ifndef REFOLD_ENGINE_OPTIONS_H
#define REFOLD_ENGINE_OPTIONS_H

#include "llvm/Support/Error.h"

#include <map>
#include <tuple>

namespace refold::engine {

enum class Target {
  Cpu,
  Cuda,
  /// The code of `Cuda`, run in the simulator.
  CudaSim,
};

/// `Cpu` or `Cuda`, by the spelling of `arch`.
Target targetOf(llvm::StringRef arch);

/// Options that have been checked, so that none of the user's text can be taken
/// for the syntax of a pipeline.
class Options {
public:
  /// `settings` holds keys of `refold-tier`, and the limits that
  /// `refold-attach-target` can override. An empty `arch` is the host, or for a
  /// GPU `sm_80`. `libdevice` is the path of that library, if there is one.
  static llvm::Expected<Options>
  create(const std::map<std::string, std::string> &settings, Target target,
         llvm::StringRef arch, llvm::StringRef libdevice);

  Target getTarget() const { return target; }
  bool isForGpu() const { return target != Target::Cpu; }
  llvm::StringRef getLibdevice() const { return libdevice; }
  llvm::StringRef getArch() const { return arch; }
  /// For the passes of each name, spelled as in a textual pipeline. `explain`
  /// is always on.
  const std::map<std::string, std::string> &getPassOptions() const {
    return passOptions;
  }
  /// Whether compiled code is kept on disk.
  bool isCached() const;
  /// Whether ranges of the dynamic extents get code of their own.
  bool hasVariants() const;
  unsigned getLogLevel() const;

  /// What `settings` had for `key`, or nothing.
  llvm::StringRef get(const std::string &key) const;
  /// The same options with another `value` for `key`, which must take it.
  Options with(const std::string &key, std::string value) const;

  /// The phase of the pipeline that the source has reached. Empty for none.
  const std::string &getStartAfter() const { return startAfter; }
  Options startingAfter(std::string phase) const;

  /// So that a worker can be sent them.
  friend auto fieldsOf(Options &x) {
    return std::tie(x.target, x.arch, x.libdevice, x.startAfter, x.settings,
                    x.passOptions);
  }

private:
  Target target = Target::Cpu;
  std::string arch, libdevice, startAfter;
  std::map<std::string, std::string> settings, passOptions;
};

} // namespace refold::engine

#endif // REFOLD_ENGINE_OPTIONS_H
