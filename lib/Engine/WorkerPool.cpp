//===- WorkerPool.cpp - Starting workers, and talking to them -------------===//
//
// Starting a worker takes as long as compiling a small kernel. So one that has
// done its job waits a few seconds for another.
//
//===----------------------------------------------------------------------===//

#include "WorkerPool.h"
#include "Packing.h"
#include "refold/Support/CacheFile.h"

#include "refold/Engine/Failure.h"
#include "refold/Engine/Worker.h"

#include "llvm/Support/Errno.h"

#include <atomic>
#include <csignal>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using namespace refold;
using namespace refold::engine;

//===----------------------------------------------------------------------===//
// Messages
//===----------------------------------------------------------------------===//

/// Calls `move`, which is `send` or `recv`, until `size` bytes have passed.
template <typename Move, typename Byte>
static bool transfer(Move move, int socket, short event, Byte *data,
                     size_t size, function_ref<bool()> givesUp) {
  constexpr int momentMs = 50;
  while (size > 0) {
    if (pollfd wanted{socket, event}; poll(&wanted, 1, momentMs) < 1) {
      if (givesUp())
        return false;
      continue;
    }
    ssize_t count = move(socket, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count <= 0)
      return false;
    data += count;
    size -= count;
  }
  return true;
}

bool engine::sendMessage(int socket, StringRef message,
                         function_ref<bool()> givesUp) {
  size_t size = message.size();
  return transfer(send, socket, POLLOUT, reinterpret_cast<char *>(&size),
                  sizeof(size), givesUp) &&
         transfer(send, socket, POLLOUT, message.begin(), size, givesUp);
}

std::optional<std::string>
engine::receiveMessage(int socket, function_ref<bool()> givesUp) {
  size_t size = 0;
  if (!transfer(recv, socket, POLLIN, reinterpret_cast<char *>(&size),
                sizeof(size), givesUp))
    return std::nullopt;
  std::string message(size, '\0');
  if (!transfer(recv, socket, POLLIN, message.data(), size, givesUp))
    return std::nullopt;
  return message;
}

//===----------------------------------------------------------------------===//
// One worker
//===----------------------------------------------------------------------===//

static std::string workerPath;
/// The worker's file, as it was when this code was loaded.
static std::string workerFile;
static bool (*isHostInterrupted)();

/// Tells apart the files that a worker would inherit to print to.
static std::string identifyStreams() {
  std::string identity;
  for (int stream : {STDOUT_FILENO, STDERR_FILENO})
    if (struct stat status; fstat(stream, &status) == 0)
      identity += pack(stream, status.st_dev, status.st_ino);
  return identity;
}

namespace {
class Worker {
public:
  /// The copy in a forked child leaves the parent's worker alone.
  ~Worker() {
    if (host != getpid())
      return;
    if (!hasEnded()) {
      kill(process, SIGKILL);
      sys::RetryAfterSignal(-1, waitpid, process, nullptr, 0);
    }
    close(socket);
  }

  std::error_code start();

  bool canServe() {
    return host == getpid() && streams == identifyStreams() && !hasEnded();
  }

  /// Returns nothing if the worker ends first, or the host is interrupted.
  std::optional<std::string> ask(StringRef request) {
    // The target has as many cores as the caller may use.
    if (cpu_set_t cpus; sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
      sched_setaffinity(process, sizeof(cpus), &cpus);
    // A fork of the host may hold the worker's end of the socket open. A last
    // wait takes what the worker said as it ended.
    auto givesUp = [&] {
      bool hadEnded = !process;
      wasInterrupted = isHostInterrupted();
      return wasInterrupted || (hasEnded() && hadEnded);
    };
    return sendMessage(socket, request, givesUp)
               ? receiveMessage(socket, givesUp)
               : std::nullopt;
  }

  bool wasInterrupted = false;

private:
  bool hasEnded() {
    if (process && waitpid(process, nullptr, WNOHANG) != 0)
      process = 0;
    return !process;
  }

  pid_t host = getpid(), process = 0;
  int socket = -1;
  std::string streams = identifyStreams();
};
} // namespace

std::error_code Worker::start() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return errnoAsErrorCode();
  socket = ends[0];
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  // A terminal signals the worker too, but what follows is for the host to say.
  sigset_t blocked;
  sigemptyset(&blocked);
  for (int number : {SIGHUP, SIGINT, SIGQUIT})
    sigaddset(&blocked, number);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  char *arguments[] = {workerPath.data(), nullptr};
  int error = posix_spawn(&process, arguments[0], &files, &attributes,
                          arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  close(ends[1]);
  return {error, std::generic_category()};
}

//===----------------------------------------------------------------------===//
// The pool
//===----------------------------------------------------------------------===//

/// There is no lock, which a fork could leave held.
static std::array<std::atomic<Worker *>, 16> idle;

static std::unique_ptr<Worker> takeIdle() {
  for (std::atomic<Worker *> &slot : idle)
    if (std::unique_ptr<Worker> worker(slot.exchange(nullptr));
        worker && worker->canServe())
      return worker;
  return nullptr;
}

static void keepIdle(std::unique_ptr<Worker> worker) {
  for (std::atomic<Worker *> &slot : idle)
    if (worker)
      worker.reset(slot.exchange(worker.release()));
}

void engine::useWorkers(std::string path, bool (*isInterrupted)()) {
  workerPath = std::move(path);
  workerFile = describeFile(workerPath);
  isHostInterrupted = isInterrupted;
}

bool engine::hasWorkers() { return !workerPath.empty(); }

Expected<std::string> engine::askWorker(StringRef request, StringRef filename,
                                        bool isPrivate) {
  using Kind = Failure::Kind;
  std::unique_ptr<Worker> worker = isPrivate ? nullptr : takeIdle();
  std::optional<std::string> reply =
      worker ? worker->ask(request) : std::nullopt;
  // An idle worker may stop waiting just as it is asked.
  if (!reply && !(worker && worker->wasInterrupted)) {
    worker = std::make_unique<Worker>();
    if (std::error_code error = worker->start())
      return Failure::create(Kind::Compile, "cannot start {0}: {1}", workerPath,
                             error.message());
    if (describeFile(workerPath) != workerFile)
      return Failure::create(Kind::Compile,
                             "Refold's files have changed since this process "
                             "loaded them; start it again");
    reply = worker->ask(request);
  }
  if (worker->wasInterrupted)
    return Failure::create(Kind::Interrupt, "the compilation was interrupted");
  if (!reply)
    return Failure::create(Kind::Compile,
                           "{0}: error: the compiler's process ended without "
                           "a word; it may have run out of memory",
                           filename);

  StringRef bytes = *reply;
  switch (unpack<Outcome>(bytes)) {
  case Outcome::Result:
    if (!isPrivate)
      keepIdle(std::move(worker));
    return bytes.str();
  case Outcome::Failure: {
    auto kind = unpack<Kind>(bytes);
    return make_error<Failure>(kind, bytes.str());
  }
  case Outcome::Crash:
    return Failure::create(Kind::Compile, "{0}: error: {1}", filename, bytes);
  }
  llvm_unreachable("unknown outcome");
}
