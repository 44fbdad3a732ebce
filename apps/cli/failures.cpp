#include "failures.h"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

#include <array>
#include <csignal>
#include <cstdlib>
#include <exception>

#include "console.h"
#include "formats/atomic_file.h"

namespace weft::cli {
namespace {

#ifdef _WIN32
constexpr std::array kFatalSignals{SIGINT, SIGTERM, SIGABRT, SIGSEGV};
constexpr std::array<int, 0> kWriteSignals{};
constexpr int kLostMapping = -1;
#else
constexpr std::array kFatalSignals{SIGINT, SIGTERM, SIGABRT, SIGSEGV, SIGHUP, SIGBUS};
constexpr std::array kWriteSignals{SIGPIPE, SIGXFSZ};
constexpr int kLostMapping = SIGBUS;
#endif

void say(std::string_view line) { std::ignore = ::write(2, line.data(), line.size()); }

void end_by_signal(int signal) {
  // Rust and the drivers abort, or crash, when an allocation fails.
  const bool no_memory = errno == ENOMEM && (signal == SIGABRT || signal == SIGSEGV);
  formats::AtomicFile::discard_all();
  if (no_memory || signal == kLostMapping) {
    say(no_memory ? "weft: out of memory\n" : "weft: a file shrank or became unreadable while it was in use\n");
    std::_Exit(kFailure);
  }
  if (signal == SIGINT || signal == SIGTERM) say("weft: interrupted\n");
  // Dying of the signal tells a shell to end its loop too.
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void note_exception() noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    note("out of memory");
  } catch (const std::system_error& error) {
    const bool no_thread = error.code() == std::errc::resource_unavailable_try_again;
    note(no_thread ? "cannot start a thread: out of memory, or at the limit of processes" : error.what());
  } catch (const std::exception& error) {
    note(error.what());
  }
}

void handle_sudden_ends() {
  for (const int signal : kWriteSignals) std::signal(signal, SIG_IGN);
  for (const int signal : kFatalSignals) {
    if (std::signal(signal, end_by_signal) == SIG_IGN) std::signal(signal, SIG_IGN);  // As under nohup.
  }
  std::set_terminate([] {
    if (!std::current_exception()) std::abort();
    formats::AtomicFile::discard_all();
    note_exception();
    std::_Exit(kFailure);
  });
}

}  // namespace weft::cli
