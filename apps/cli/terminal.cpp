#include "terminal.h"

#ifndef _WIN32
#include <histedit.h>
#endif

#include <atomic>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <iostream>

#include "base/fail.h"
#include "failures.h"

namespace weft::cli {
namespace {

constexpr char kFirstPrompt[] = "> ", kContinuationPrompt[] = ". ";

std::atomic<bool> interrupt_seen = false;

void remember_interrupt(int) { interrupt_seen = true; }

}  // namespace

#ifdef _WIN32
/// The console has editing and history of its own.
class Terminal::Editor {
 public:
  std::optional<std::string> read_line(bool continues) {
    std::cerr << (continues ? kContinuationPrompt : kFirstPrompt);
    std::cin.clear();
    std::string line;
    if (!std::getline(std::cin, line)) return std::nullopt;
    if (line.ends_with('\r')) line.pop_back();
    return line + '\n';
  }

  void remember(const std::string&) {}
  static void catch_interrupts(bool /*end_reads*/) { std::signal(SIGINT, remember_interrupt); }
};
#else
class Terminal::Editor {
 public:
  Editor() : history_(history_init(), history_end), editor_(open(), el_end) {
    constexpr int kHistoryLines = 1000;
    if (!history_ || !editor_) fail("cannot set up line editing");
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, kHistoryLines);
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_SIGNAL, 1);
  }

  std::optional<std::string> read_line(bool continues) {
    el_set(editor_.get(), EL_PROMPT, continues ? prompt<kContinuationPrompt> : prompt<kFirstPrompt>);
    int length = 0;
    const char* line = el_gets(editor_.get(), &length);
    return line ? std::optional<std::string>(line) : std::nullopt;
  }

  void remember(const std::string& message) {
    HistEvent event;
    history(history_.get(), &event, H_ENTER, message.c_str());
  }

  static void catch_interrupts(bool end_reads) {
    struct sigaction action = {};
    action.sa_handler = remember_interrupt;
    action.sa_flags = end_reads ? 0 : SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
  }

 private:
  template <const char* kText>
  static const char* prompt(EditLine*) {
    return kText;
  }

  static EditLine* open() {
    // In the plain C locale, libedit would drop every letter that is not ASCII.
    if (!std::setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
    // An ncurses that was packed with weft knows only the terminals' folder on the machine that built it.
    setenv("TERMINFO_DIRS", ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
    return el_init("weft", stdin, stderr, stderr);
  }

  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};
#endif

Terminal::Terminal() : editor_(std::make_unique<Editor>()) {}

Terminal::~Terminal() { handle_sudden_ends(); }

std::optional<std::string> Terminal::read_message() {
  interrupt_seen = false;
  Editor::catch_interrupts(/*end_reads=*/true);
  std::string message;
  while (true) {
    const std::optional<std::string> line = editor_->read_line(!message.empty());
    if (!line) {
      std::fputc('\n', stderr);
      return interrupt_seen ? std::optional<std::string>("") : std::nullopt;
    }
    message += *line;
    if (!message.ends_with("\\\n")) break;
    message.erase(message.size() - 2, 1);
  }
  if (message.ends_with('\n')) message.pop_back();
  if (!message.empty()) editor_->remember(message);
  interrupt_seen = false;
  Editor::catch_interrupts(/*end_reads=*/false);
  return message;
}

bool Terminal::interrupted() { return interrupt_seen; }

}  // namespace weft::cli
