//===- Worker.cpp - The life of a worker ----------------------------------===//

#include "refold/Engine/Worker.h"

#include "Crashes.h"
#include "Jobs.h"
#include "WorkerPool.h"
#include "refold/Engine/Failure.h"

#include <poll.h>
#include <thread>
#include <unistd.h>

using namespace llvm;
using namespace refold;
using namespace refold::engine;

static void reply(StringRef message) {
  sendMessage(STDIN_FILENO, message, [] { return false; });
}

static std::optional<std::string> awaitRequest() {
  constexpr int patienceMs = 3000;
  if (pollfd request{STDIN_FILENO, POLLIN}; poll(&request, 1, patienceMs) == 0)
    return std::nullopt;
  return receiveMessage(STDIN_FILENO, [] { return false; });
}

static std::string answer(StringRef request) {
  Expected<std::string> result = performPacked(request);
  outs().flush();
  if (result)
    return pack(Outcome::Result) + *result;
  std::string message;
  handleAllErrors(result.takeError(), [&](const Failure &failure) {
    message = pack(Outcome::Failure, failure.getKind()) + failure.message();
  });
  return message;
}

void engine::serveAsWorker() {
  // A host that is killed cannot end its worker.
  std::thread([] {
    pollfd hangUp{STDIN_FILENO, POLLRDHUP};
    while (poll(&hangUp, 1, /*timeout=*/-1) < 1) {
    }
    _exit(0);
  }).detach();
  reportCrashes([](const Crash &crash) {
    reply(pack(Outcome::Crash) + crash.text);
    _exit(1);
  });
  // The first request is sure to come, however busy the host is.
  for (auto request = receiveMessage(STDIN_FILENO, [] { return false; });
       request; request = awaitRequest())
    reply(answer(*request));
  _exit(0);
}
