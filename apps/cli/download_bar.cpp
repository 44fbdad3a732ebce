#include "download_bar.h"

#include <fmt/format.h>

#include <indicators/progress_bar.hpp>
#include <optional>

#include "console.h"

namespace weft::cli {
namespace {

class DownloadBar {
 public:
  DownloadBar() = default;
  DownloadBar(const DownloadBar&) = delete;
  ~DownloadBar() { end_line(); }

  void update(std::string_view file, uint64_t done, uint64_t total) {
    if (file != file_) start(file, total);
    const size_t percent = done >= total ? 100 : 100 * done / total;
    if (!bar_ || percent == percent_) return;
    percent_ = percent;
    bar_->set_progress(percent);
    if (percent == 100) bar_.reset();  // A full bar ends its own line.
  }

 private:
  void start(std::string_view file, uint64_t total) {
    namespace option = indicators::option;
    end_line();
    file_ = file;
    percent_.reset();
    if (!is_terminal(stderr)) return note(fmt::format("downloading {} ({})", file, format_bytes(total)));
    bar_.emplace(option::Stream{std::cerr}, option::BarWidth{20}, option::ShowPercentage{true},
                 option::ShowRemainingTime{true},
                 option::PrefixText{fmt::format("{:<26.26} {:>9} ", file, format_bytes(total))});
  }

  void end_line() {
    if (bar_) std::cerr << '\n';
    bar_.reset();
  }

  std::string file_;
  std::optional<size_t> percent_;
  std::optional<indicators::ProgressBar> bar_;
};

}  // namespace

formats::DownloadProgress download_bar() {
  return std::bind_front(&DownloadBar::update, std::make_shared<DownloadBar>());
}

}  // namespace weft::cli
