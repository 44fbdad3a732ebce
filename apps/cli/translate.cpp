#include "translate.h"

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

using formats::FileDescriptor;

FileDescriptor open_input(const std::string& path) {
  if (path == "-") return FileDescriptor::standard_input();
  if (fs::is_directory(path)) fail("cannot read {}: it is a folder", path);
  return {path, FileDescriptor::Mode::kRead};
}

std::optional<std::string> read_some(const FileDescriptor& input, bool wait) {
  if (!wait && !input.has_input()) return "";
  std::string bytes(size_t{1} << 15, 0);
  bytes.resize(input.read(bytes));
  return bytes.empty() ? std::nullopt : std::optional(std::move(bytes));
}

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
  [[nodiscard]] bool on_terminal() const { return !file_ && is_terminal(stdout); }

 private:
  std::optional<formats::AtomicFile> file_;
};

/// Appears on a terminal once the work has taken a second.
class Progress {
 public:
  explicit Progress(uint64_t total) : total_(is_terminal(stderr) ? total : 0) {}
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
  const nlohmann::ordered_json line{{"source", sentence.source},
                                    {"text", sentence.text},
                                    {"source_ids", std::vector(sentence.source_ids.begin(), sentence.source_ids.end())},
                                    {"token_ids", std::vector(sentence.token_ids.begin(), sentence.token_ids.end())},
                                    {"finish_reason", name_of(sentence.finish_reason)}};
  return line.dump() + '\n';
}

}  // namespace

void translate(const TranslateArguments& arguments) {
  const FileDescriptor input = open_input(arguments.file);
  Output output(arguments.output);
  ChromeTrace trace(arguments.profile);
  Model& model = open_model(arguments.model);
  Progress progress(output.on_terminal() ? 0 : input.size().value_or(0));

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
  trace.record("translate",
               [&] { model.translate([&](bool wait) { return read_some(input, wait); }, write, options); });
  output.commit();
  progress.complete();
}

}  // namespace weft::cli
