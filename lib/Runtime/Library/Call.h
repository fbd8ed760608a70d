//===- Call.h - Validating the arguments of a library call ------*- C++ -*-===//

#ifndef REFOLD_LIB_RUNTIME_LIBRARY_CALL_H
#define REFOLD_LIB_RUNTIME_LIBRARY_CALL_H

#include "../Message.h"
#include "refold/Runtime/Library.h"

#include <vector>

namespace refold::runtime {

/// Keeps a message until the thread's next one, and returns it.
const char *keepMessage(std::string message);

template <typename... Parts>
const char *refuse(const Parts &...parts) {
  return keepMessage(concat(parts...));
}

/// Checks what a caller passes. Each step returns null or a message, and they
/// come in order: `takeInputs`, `plan`, and then `report` or `takeOutputs`.
class Call {
public:
  /// The memory of an input, an output or the scratch. It is never empty.
  struct Region {
    std::string getName() const;

    const char *noun;
    /// Negative for the scratch and the prepared block.
    int64_t index;
    const void *data;
    int64_t bytes;
    bool onDevice;
  };

  explicit Call(const Parameters &parameters);

  /// What a call does with the inputs. Any that it does not read may lack data.
  enum class Use { All, Preparing, Prepared };
  const char *takeInputs(const RefoldTensor *inputs, Use use = Use::All);
  /// Adds the prepared block to the inputs.
  void addBlock(const RefoldTensor &block) { inputs.push_back(block); }
  /// Checks the memory that the caller has given for that block.
  const char *takeBlock(const void *data, int64_t bytes, bool isWritten);

  /// Finds the outputs' extents with the kernel's `refold_plan`.
  template <typename Plan, typename Workers>
  const char *plan(Plan planKernel, Workers workers) {
    const char *why =
        planKernel(inputs.data(), outputs.data(), workers, &scratchBytes);
    return why ? why : checkPlan();
  }

  /// Gives the plan to the caller.
  const char *report(RefoldTensor *given, int64_t *givenBytes) const;

  /// Checks the caller's outputs and scratch against the plan.
  const char *takeOutputs(const RefoldTensor *given, void *scratch,
                          int64_t givenBytes, bool scratchOnDevice);

  /// With strides, even where the caller gave none.
  const RefoldTensor *getInputs() const { return inputs.data(); }
  const RefoldTensor *getOutputs() const { return outputs.data(); }
  /// Those that have been taken so far.
  const std::vector<Region> &getRegions() const { return regions; }

private:
  const char *checkPlan();
  const char *take(const char *noun, int64_t index, const Parameter &parameter,
                   const RefoldTensor &given, RefoldTensor &own,
                   bool isRead = true);
  /// Refuses a region from `first` on that overlaps an earlier one.
  const char *checkOverlaps(size_t first) const;
  const char *addRegion(const Region &region, int64_t alignment);

  const Parameters &parameters;
  /// Their extents and strides lie in `words`.
  std::vector<RefoldTensor> inputs, outputs;
  std::vector<int64_t> words;
  std::vector<Region> regions;
  int64_t scratchBytes = 0;
};

} // namespace refold::runtime

#endif // REFOLD_LIB_RUNTIME_LIBRARY_CALL_H
