#include <weft/device.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/loading.h"
#include "api/stopwatch.h"
#include "base/fail.h"
#include "chrome_trace.h"
#include "commands.h"
#include "console.h"
#include "download_bar.h"
#include "open_model.h"
#include "speed_test.h"

namespace weft::cli {
namespace {

constexpr std::string_view kTableRow = "{:>7} {:>6} {:>7} {:>6} {:>12} {:>11} {:>11} {:>11}\n";

struct Case {
  int64_t prompt, gen, depth, batch;
};

struct Speed {
  double tokens_per_second = 0;
  int64_t dispatches = 0;
};

std::vector<Case> list_cases(const BenchArguments& arguments) {
  std::vector<Case> cases;
  for (const int64_t batch : arguments.batch) {
    for (const int64_t prompt : arguments.prompt) {
      for (const int64_t gen : arguments.gen) {
        for (const int64_t depth : arguments.depth) cases.push_back({prompt, gen, std::max<int64_t>(depth, 1), batch});
      }
    }
  }
  return cases;
}

class Benchmark {
 public:
  explicit Benchmark(const BenchArguments& arguments) : arguments_(arguments), trace_(arguments.profile) {
    LoadOptions options = arguments.model.options;
    options.on_download = download_bar();
    checkpoint_ = api::fetch_checkpoint(arguments.model.name, options);
    const api::Stopwatch stopwatch;
    model_ = api::upload(checkpoint_, options);
    load_ms_ = stopwatch.milliseconds();
    note_software_device();
  }

  void run() {
    const std::vector<Case> cases = list_cases(arguments_);
    for (const Case& one : cases) {
      const int64_t needed = 1 + std::max(one.prompt, one.gen > 0 ? one.depth + one.gen : 0);
      if (needed > model_->max_context()) {
        fail("a case needs a context of {} tokens, and the model's is {}", needed, model_->max_context());
      }
    }
    if (!arguments_.json) {
      print(fmt::format("{}, loaded in {:.0f} ms\n", current_device().name, load_ms_));
      print(fmt::format(kTableRow, "prompt", "gen", "depth", "batch", "prefill t/s", "decode t/s", "dispatches",
                        "peak GPU"));
    }
    for (const Case& one : cases) {
      Speed prefill, decode;
      if (one.prompt > 0) {
        prefill = measure(fmt::format("prefill prompt={} batch={}", one.prompt, one.batch), one.batch,
                          [&](SpeedTest& test) { return test.prefill(one.prompt); });
      }
      if (one.gen > 0) {
        decode = measure(fmt::format("decode gen={} depth={} batch={}", one.gen, one.depth, one.batch), one.batch,
                         [&](SpeedTest& test) { return test.decode(one.depth, one.gen); });
      }
      report(one, prefill, decode);
    }
  }

 private:
  // Cases that share a part, such as one prompt length at several depths, share its measurement.
  Speed measure(const std::string& part, int64_t batch, const std::function<double(SpeedTest&)>& run_once) {
    if (measured_.contains(part)) return measured_.at(part);
    SpeedTest test(model_, batch, arguments_.sampling.over({}));
    run_once(test);
    // A GPU slows its clock while shaders compile, and takes a while to speed up again.
    const double warm_up_ms = current_device().kind == "software" ? 0 : 400;
    for (const api::Stopwatch warming; warming.milliseconds() < warm_up_ms;) run_once(test);
    std::vector<double> speeds(arguments_.runs);
    std::ranges::generate(speeds, [&] { return run_once(test); });
    std::ranges::sort(speeds);
    const double median = (speeds[(speeds.size() - 1) / 2] + speeds[speeds.size() / 2]) / 2;
    if (trace_.enabled()) trace_.record(part, [&] { run_once(test); });
    return measured_[part] = {median, test.dispatches_per_step()};
  }

  void report(const Case& one, const Speed& prefill, const Speed& decode) const {
    if (!arguments_.json) {
      const auto cell = [](double value, int digits) {
        return value > 0 ? fmt::format("{:.{}f}", value, digits) : "-";
      };
      return print(fmt::format(kTableRow, one.prompt, one.gen, one.depth, one.batch, cell(prefill.tokens_per_second, 1),
                               cell(decode.tokens_per_second, 1), cell(static_cast<double>(decode.dispatches), 0),
                               format_bytes(peak_gpu_bytes())));
    }
    const auto unless_skipped = [](auto value) { return value > 0 ? nlohmann::ordered_json(value) : nullptr; };
    print_json({{"adapter", current_device().name},
                {"prompt", one.prompt},
                {"gen", one.gen},
                {"depth", one.depth},
                {"batch", one.batch},
                {"runs", arguments_.runs},
                {"prefill_tps", unless_skipped(prefill.tokens_per_second)},
                {"decode_tps", unless_skipped(decode.tokens_per_second)},
                {"dispatches_per_token", unless_skipped(decode.dispatches)},
                {"load_ms", load_ms_},
                {"peak_gpu_bytes", peak_gpu_bytes()}});
  }

  const BenchArguments& arguments_;
  ChromeTrace trace_;
  api::PendingCheckpoint checkpoint_;
  std::shared_ptr<models::LanguageModel> model_;
  double load_ms_ = 0;
  std::map<std::string, Speed> measured_;
};

}  // namespace

void bench(const BenchArguments& arguments) { keep_until_exit(Benchmark(arguments)).run(); }

}  // namespace weft::cli
