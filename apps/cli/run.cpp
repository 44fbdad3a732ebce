#include <fmt/format.h>
#include <weft/device.h>

#include <nlohmann/json.hpp>

#include "api/stopwatch.h"
#include "chrome_trace.h"
#include "commands.h"
#include "console.h"
#include "open_model.h"
#include "terminal.h"

namespace weft::cli {
namespace {

double per_second(int64_t tokens, double milliseconds) {
  return milliseconds > 0 ? 1000 * static_cast<double>(tokens) / milliseconds : 0;
}

std::optional<Grammar> grammar_of(const RunArguments& arguments) {
  if (!arguments.json_schema.empty()) return Grammar{Grammar::Kind::kJsonSchema, read_text(arguments.json_schema)};
  if (!arguments.lark.empty()) return Grammar{Grammar::Kind::kLark, read_text(arguments.lark)};
  if (arguments.regex) return Grammar{Grammar::Kind::kRegex, *arguments.regex};
  return std::nullopt;
}

// One model's replies, and how they are shown.
class Conversation {
 public:
  explicit Conversation(const RunArguments& arguments)
      : arguments_(arguments),
        grammar_(grammar_of(arguments)),
        trace_(arguments.profile),
        model_(open_model(arguments.model)) {
    if (model_.is_embedding_model()) throw Error("this is an embedding model; use `weft embed`");
    const GenerateOptions& options = arguments.generation;
    plain_text_ = options.raw || (options.system.empty() && !model_.has_chat_template());
    if (plain_text_ && !options.raw && !model_.is_encoder_decoder())
      note("the model has no chat template, so it continues the prompt as plain text");
    const SamplingArguments& given = arguments.sampling;
    if (!given.temperature && (given.top_k || given.top_p || given.min_p) && sampling().temperature == 0) {
      note("this model is greedy by default, so --top-k, --top-p and --min-p need --temperature");
    }
    if (!arguments.state.empty()) start_ = model_.load_state(arguments.state);
    if (!arguments.save_state.empty() && !model_.is_recurrent())
      throw Error("--save-state needs a model with no attention, such as RWKV");
    load_ms_ = since_launch_.milliseconds();
  }

  void answer(const std::string& prompt, const std::function<bool()>& cancelled = {}) {
    GenerateOptions options = arguments_.generation;
    options.sampling = sampling();
    options.cancelled = cancelled;
    options.state = start_;
    options.grammar = grammar_;
    const TextCallback on_text = arguments_.json ? TextCallback() : print;
    std::vector<Message> messages = messages_;
    messages.push_back({"user", prompt});

    Reply reply;
    trace_.record("run", [&] {
      reply = plain_text_ ? model_.stream(prompt, on_text, options) : model_.chat(messages, options, on_text);
    });
    messages.push_back({"assistant", reply.text});
    messages_ = std::move(messages);
    report(reply, *options.sampling);
    if (arguments_.save_state.empty()) return;
    std::vector<int32_t> ids = reply.prompt_ids;
    ids.insert(ids.end(), reply.token_ids.begin(), reply.token_ids.end());
    model_.state_after(ids, start_).save(arguments_.save_state);
  }

  /// Only for someone at a terminal, who has the answer by now. A script would be kept waiting.
  void tune_once() {
    if (!is_terminal(stdout) || !is_terminal(stderr) || std::getenv("WEFT_NO_TUNING") != nullptr) return;
    if (current_device().kind == "software" || model_.is_encoder_decoder() || model_.is_tuned()) return;
    note("tuning this model for this GPU, once; Ctrl-C skips it");
    try {
      model_.tune();
    } catch (const Error& error) {
      note(error.what());
    }
  }

  void clear() { messages_.clear(); }

 private:
  Sampling sampling() const { return arguments_.sampling.over(model_.default_sampling()); }

  void report(const Reply& reply, const Sampling& sampling) const {
    const int64_t prompt_tokens = std::ssize(reply.prompt_ids), tokens = std::ssize(reply.token_ids);
    const double decode_tps = per_second(tokens - 1, reply.decode_ms);
    if (arguments_.json) {
      return print_json({{"text", reply.text},
                         {"prompt_ids", reply.prompt_ids},
                         {"token_ids", reply.token_ids},
                         {"finish_reason", name_of(reply.finish_reason)},
                         {"seed", sampling.seed},
                         {"timings",
                          {{"load_ms", load_ms_},
                           {"prefill_ms", reply.prefill_ms},
                           {"decode_ms", reply.decode_ms},
                           {"prefill_tps", per_second(prompt_tokens, reply.prefill_ms)},
                           {"decode_tps", decode_tps}}}});
    }
    print("\n");
    if (reply.finish_reason == FinishReason::kLength && tokens != arguments_.generation.max_tokens) {
      note(model_.is_encoder_decoder()
               ? "the reply stopped at its limit of tokens"
               : fmt::format("the reply stopped because the context of {} tokens is full", model_.context()));
    }
    fmt::print(stderr, "[{} prompt tokens in {:.0f} ms, {} new at {:.1f} tokens/s]\n", prompt_tokens, reply.prefill_ms,
               tokens, decode_tps);
  }

  const api::Stopwatch since_launch_;
  const RunArguments& arguments_;
  const std::optional<Grammar> grammar_;
  ChromeTrace trace_;
  Model& model_;
  std::vector<Message> messages_;
  std::optional<RecurrentState> start_;
  bool plain_text_ = false;
  double load_ms_ = 0;
};

void chat(Conversation& conversation) {
  Terminal terminal;
  fmt::print(stderr, "Ctrl-C stops a reply, /clear starts again, and Ctrl-D quits.\n");
  while (const auto message = terminal.read_message()) {
    try {
      if (*message == "/clear") {
        conversation.clear();
      } else if (!message->empty()) {
        conversation.answer(*message, Terminal::interrupted);
      }
    } catch (const DeviceError&) {
      throw;
    } catch (const Error& error) {
      note(error.what());  // Such as a full context, which /clear mends.
    }
  }
}

}  // namespace

void run(const RunArguments& arguments) {
  std::optional<std::string> prompt = arguments.prompt;
  if (!prompt && !is_terminal(stdin)) {
    prompt = read_text("-");
    if (!arguments.generation.raw && prompt->ends_with('\n')) prompt->pop_back();
    if (prompt->empty()) throw Error("there is no prompt: give one as an argument or on stdin");
  }
  Conversation conversation(arguments);
  prompt ? conversation.answer(*prompt) : chat(conversation);
  conversation.tune_once();
}

}  // namespace weft::cli
