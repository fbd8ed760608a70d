//===- Crashes.cpp - The last words of a tool of ours ---------------------===//

#include "Crashes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"

#include <unistd.h>

using namespace llvm;
using namespace refold;
using engine::Crash;

static Crash describe(StringRef cause) {
  std::string notes, op;
  for (const auto *entry =
           static_cast<const PrettyStackTraceEntry *>(SavePrettyStackState());
       entry; entry = entry->getNextEntry()) {
    std::string line;
    raw_string_ostream os(line);
    entry->print(os);
    StringRef text = StringRef(line).split('\0').first.trim();
    if (text.consume_front("MLIR Parser: custom op parser ") && op.empty())
      op = text;
    else if (text.starts_with("Running pass"))
      notes += ("\nnote: " + text).str();
    else if (text.contains("error: "))
      notes += ("\n" + text).str();
  }
  if (!op.empty())
    return {formatv("MLIR's parser crashed on the op {0}, which is probably "
                    "malformed{1}",
                    op, notes),
            /*isTypo=*/true};
  return {formatv("the compiler crashed: {0}{1}", cause, notes),
          /*isTypo=*/false};
}

void engine::reportCrashes(void (*report)(const Crash &)) {
  static void (*const reporter)(const Crash &) = report;
  static constexpr auto crash = [](StringRef cause) {
    // The crash may have left the allocator locked.
    alarm(2);
    reporter(describe(cause));
    alarm(0);
  };
  sys::AddSignalHandler([](void *) { crash("it got a fatal signal"); },
                        nullptr);
  install_fatal_error_handler([](void *, const char *reason, bool) {
    crash(reason);
    errs() << "LLVM ERROR: " << reason << '\n';
  });
  install_bad_alloc_error_handler([](void *, const char *, bool) {
    crash("it ran out of memory");
    abort();
  });
  install_out_of_memory_new_handler();
}
