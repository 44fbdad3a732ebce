#include "translate.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <nlohmann/json.hpp>

#include "api/stopwatch.h"
#include "chrome_trace.h"
#include "console.h"
#include "formats/atomic_file.h"
#include "formats/letter_case.h"
#include "open_model.h"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

class Input {
 public:
  explicit Input(const std::string& path) : name_(path == "-" ? "stdin" : path) {
    if (path != "-") descriptor_ = file_.emplace(path, O_RDONLY).get();
    struct stat status{};
    if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) size = status.st_size;
    if (S_ISDIR(status.st_mode)) fail("cannot read {}: it is a folder", name_);
  }

  std::optional<std::string> read(bool wait) const {
    pollfd request{descriptor_, POLLIN, 0};
    if (::poll(&request, 1, wait ? -1 : 0) <= 0) return "";
    std::string bytes(size_t{1} << 15, 0);
    const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
    if (count < 0) formats::fail_with_errno("read", name_);
    bytes.resize(count);
    return count > 0 ? std::optional(std::move(bytes)) : std::nullopt;
  }

  uint64_t size = 0;  ///< 0 if unknown.

 private:
  std::string name_;
  std::optional<formats::FileDescriptor> file_;
  int descriptor_ = STDIN_FILENO;
};

/// Stdout, or a file that is replaced only once all is written.
class Output {
 public:
  explicit Output(const std::string& path) {
    if (path != "-") file_.emplace(path);
  }

  void write(std::string_view text) { file_ ? file_->append(text) : print(text); }
  void commit() {
    if (file_) file_->commit();
  }
  [[nodiscard]] bool on_terminal() const { return !file_ && isatty(STDOUT_FILENO) != 0; }

 private:
  std::optional<formats::AtomicFile> file_;
};

/// Appears on a terminal once the work has taken a second.
class Progress {
 public:
  explicit Progress(uint64_t total) : total_(isatty(STDERR_FILENO) != 0 ? total : 0) {}
  Progress(const Progress&) = delete;
  ~Progress() { end_line(); }

  void update(uint64_t done) {
    namespace option = indicators::option;
    if (total_ == 0 || stopwatch_.milliseconds() < 1000) return;
    const size_t percent = std::min<size_t>(100 * done / total_, 99);
    if (bar_ && bar_->current() == percent) return;
    if (!bar_) {
      bar_.emplace(option::Stream{std::cerr}, option::BarWidth{30}, option::ShowPercentage{true},
                   option::PrefixText{"translating "});
    }
    bar_->set_progress(percent);
  }

  void complete() {
    if (bar_) bar_->set_progress(100);  // A full bar ends its own line.
    bar_.reset();
  }

  void end_line() {
    if (bar_) std::cerr << '\n';
    bar_.reset();
  }

 private:
  uint64_t total_;
  api::Stopwatch stopwatch_;
  std::optional<indicators::ProgressBar> bar_;
};

DocumentFormat format_of(const TranslateArguments& arguments) {
  const std::string name = formats::lower_case(arguments.format.empty() ? fs::path(arguments.file).extension().string()
                                                                        : '.' + arguments.format);
  if (name == ".html" || name == ".htm" || name == ".xhtml") return DocumentFormat::kHtml;
  return name == ".srt" ? DocumentFormat::kSrt : DocumentFormat::kText;
}

std::string json_line(const TranslatedSentence& sentence) {
  const nlohmann::ordered_json line{
      {"source", sentence.source},
      {"text", sentence.text},
      {"source_ids", std::vector(sentence.source_ids.begin(), sentence.source_ids.end())},
      {"token_ids", std::vector(sentence.token_ids.begin(), sentence.token_ids.end())},
      {"finish_reason", sentence.finish_reason == FinishReason::kStop ? "stop" : "length"}};
  return line.dump() + '\n';
}

}  // namespace

void translate(const TranslateArguments& arguments) {
  const Input input(arguments.file);
  Output output(arguments.output);
  ChromeTrace trace(arguments.profile);
  Model& model = open_model(arguments.model);
  Progress progress(output.on_terminal() ? 0 : input.size);

  TranslateOptions options = arguments.options;
  options.format = format_of(arguments);
  options.on_progress = [&](uint64_t done) { progress.update(done); };
  options.on_sentence = [&](const TranslatedSentence& sentence) {
    if (arguments.json) output.write(json_line(sentence));
    if (sentence.finish_reason != FinishReason::kLength) return;
    progress.end_line();
    note(fmt::format("a translation was cut at its limit of tokens: \"{:.60}\"", sentence.source));
  };
  const auto write = [&](std::string_view text) {
    if (!arguments.json) output.write(text);
  };
  trace.record("translate", [&] { model.translate([&](bool wait) { return input.read(wait); }, write, options); });
  output.commit();
  progress.complete();
}

}  // namespace weft::cli
