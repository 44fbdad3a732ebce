#include "terminal.h"

#include <histedit.h>

#include <atomic>
#include <clocale>
#include <csignal>
#include <cstdlib>

#include "base/fail.h"
#include "failures.h"

namespace weft::cli {
namespace {

constexpr int kHistoryLines = 1000;

std::atomic<bool> interrupt_seen = false;

// Without SA_RESTART, Ctrl-C also ends a read that is waiting.
void handle_interrupts(void (*handler)(int), int flags) {
  struct sigaction action = {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(SIGINT, &action, nullptr);
}

void remember_interrupt(int) { interrupt_seen = true; }

const char* first_prompt(EditLine*) { return "> "; }
const char* continuation_prompt(EditLine*) { return ". "; }

EditLine* open_editor() {
  // In the plain C locale, libedit would drop every letter that is not ASCII.
  if (!std::setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
  // An ncurses that was packed with weft knows only the terminals' folder on the machine that built it.
  setenv("TERMINFO_DIRS", ":/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
  return el_init("weft", stdin, stderr, stderr);
}

}  // namespace

Terminal::Terminal() : history_(history_init(), history_end), editor_(open_editor(), el_end) {
  if (!history_ || !editor_) fail("cannot set up line editing");
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, kHistoryLines);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_HIST, history, history_.get());
  el_set(editor_.get(), EL_SIGNAL, 1);
}

Terminal::~Terminal() { handle_sudden_ends(); }

std::optional<std::string> Terminal::read_message() {
  interrupt_seen = false;
  handle_interrupts(remember_interrupt, 0);
  std::string message;
  while (true) {
    el_set(editor_.get(), EL_PROMPT, message.empty() ? first_prompt : continuation_prompt);
    int length = 0;
    const char* line = el_gets(editor_.get(), &length);
    if (!line) {
      std::fputc('\n', stderr);
      return interrupt_seen ? std::optional<std::string>("") : std::nullopt;
    }
    message += line;
    if (!message.ends_with("\\\n")) break;
    message.erase(message.size() - 2, 1);
  }
  if (message.ends_with('\n')) message.pop_back();
  HistEvent event;
  if (!message.empty()) history(history_.get(), &event, H_ENTER, message.c_str());
  interrupt_seen = false;
  handle_interrupts(remember_interrupt, SA_RESTART);
  return message;
}

bool Terminal::interrupted() { return interrupt_seen; }

}  // namespace weft::cli
