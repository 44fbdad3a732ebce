// The command line's grammar and exit codes.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <limits>
#include <sstream>

#include "api/loading.h"
#include "base/encoding.h"
#include "commands.h"
#include "console.h"
#include "failures.h"
#include "formats/quantization_mix.h"
#include "serve.h"
#include "translate.h"

namespace weft::cli {
namespace {

constexpr int kBadUsage = 2;
constexpr char kModelHelp[] = "A GGUF file, a Hugging Face folder, owner/repo or owner/repo:Q4_K_M";

// Unlike CLI::Range, this refuses NaN and says what is wanted in words.
CLI::Validator within(double least, double most, const std::string& wanted) {
  const auto check = [=](const std::string& text) {
    char* end = nullptr;
    const double value = std::strtod(text.c_str(), &end);
    return !text.empty() && *end == '\0' && value >= least && value <= most ? "" : "'" + text + "' is not " + wanted;
  };
  return {check, ""};
}

CLI::Validator at_least(int least) {
  return within(least, std::numeric_limits<int32_t>::max(), "a number from " + std::to_string(least) + " to 2^31");
}

// Accepts the names that `find` does.
template <auto find>
std::string check_name(const std::string& name) {
  try {
    (void)find(name);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

void add_model(CLI::App& command, ModelArguments& model) {
  command.add_option("MODEL", model.name, kModelHelp)->required();
  command
      .add_option("--quantize", model.options.quantize,
                  "Convert float weights at load: q4_0, q8_0, nf4, ...; with :N, in the first N layers")
      ->type_name("FORMAT")
      ->check(check_name<api::quantize_choices>);
  CLI::Option* lora =
      command.add_option("--lora", model.options.lora, "A LoRA adapter: a PEFT folder, or a GGUF or RWKV file")
          ->type_name("PATH");
  command.add_option("--lora-scale", model.options.lora_scale, "Multiply the adapter's effect by this")
      ->needs(lora)
      ->check(within(-1000, 1000, "from -1000 to 1000"));
  command.add_option("--cache-bits", model.options.cache_bits, "Of cached keys and values; 8 halves their memory")
      ->capture_default_str()
      ->check(CLI::IsMember({8, 16}));
  command.add_option("--device", model.options.device, "An index from `weft devices`, or part of a name");
}

void add_sampling(CLI::App& command, SamplingArguments& sampling) {
  constexpr double kTiny = std::numeric_limits<float>::min(), kHuge = std::numeric_limits<float>::max();
  const auto add = [&](const char* name, auto& value, const char* help, const CLI::Validator& check) {
    command.add_option(name, value, help)->check(check)->group("SAMPLING");
  };
  add("--temperature", sampling.temperature, "0 is greedy", within(0, kHuge, "0 or more"));
  add("--top-k", sampling.top_k, "Keep the k likeliest tokens; 0 keeps all", at_least(0));
  add("--top-p", sampling.top_p, "Keep the likeliest tokens up to this total probability",
      within(kTiny, 1, "above 0 and at most 1"));
  add("--min-p", sampling.min_p, "Keep tokens at least this fraction as likely as the best",
      within(0, 1, "from 0 to 1"));
  add("--repeat-penalty", sampling.repeat_penalty, "Penalise tokens already in the context; 1 is off",
      within(kTiny, kHuge, "above 0"));
  add("--seed", sampling.seed, "The same seed gives the same reply", within(0, 0x1p64, "a number from 0 to 2^64"));
}

void add_profile(CLI::App& command, std::string& file) {
  command.add_option("--profile", file, "Write each kernel's GPU time as a Chrome trace")->type_name("FILE");
}

void add_beam(CLI::App& command, int& beam) {
  command.add_option("--beam", beam, "Beams in an encoder-decoder model's search; 1 is greedy")
      ->check(within(1, 16, "from 1 to 16"));
}

void add_list(CLI::App& command, const char* name, std::vector<int64_t>& values, const char* help, int least) {
  CLI::Option* option =
      command.add_option(name, values, help)->type_name("N,...")->default_str(std::to_string(values.front()));
  option->delimiter(',')->allow_extra_args(false)->check(at_least(least));
}

void add_options(CLI::App& command, RunArguments& arguments) {
  add_model(command, arguments.model);
  GenerateOptions& generation = arguments.generation;
  const auto set_prompt = [&](const std::string& prompt) { arguments.prompt = prompt; };
  command.add_option_function<std::string>("PROMPT", set_prompt, "If absent, read stdin, or chat on a terminal");
  CLI::Option* raw = command.add_flag("--raw", generation.raw, "Continue the prompt, with no chat template");
  command.add_option("--system", generation.system, "The system message")->excludes(raw);
  command.add_option("--max-tokens", generation.max_tokens, "Most tokens in a reply")->check(at_least(1));
  command.add_option("--state", arguments.state, "Start from a saved or tuned RWKV state")->type_name("FILE");
  command.add_option("--save-state", arguments.save_state, "Save the RWKV state after each reply")->type_name("FILE");
  CLI::Option* schema =
      command.add_option("--json-schema", arguments.json_schema, "Reply with JSON that fits this schema")
          ->type_name("FILE");
  CLI::Option* lark = command.add_option("--grammar", arguments.lark, "Reply in this Lark grammar")
                          ->type_name("FILE")
                          ->excludes(schema);
  command.add_option("--regex", arguments.regex, "Reply with a match of this regular expression")
      ->excludes(schema, lark);
  // Bound to a vector, CLI11 would read a stop such as "[INST]" as a list.
  const auto add_stop = [&](const std::string& stop) { generation.stop.push_back(stop); };
  command.add_option_function<std::string>("--stop", add_stop, "End the reply before this text; may be repeated")
      ->trigger_on_parse()
      ->check([](const std::string& stop) { return stop.empty() ? "a stop string cannot be empty" : ""; });
  command.add_option("--context", arguments.model.options.context, "Most tokens in the prompt and reply together")
      ->check(at_least(1));
  add_beam(command, generation.beam);
  add_sampling(command, arguments.sampling);
  add_profile(command, arguments.profile);
}

void add_options(CLI::App& command, TranslateArguments& arguments) {
  add_model(command, arguments.model);
  TranslateOptions& options = arguments.options;
  command.add_option("FILE", arguments.file, "The document; absent or - is stdin");
  command.add_option("--from", options.source, "Its language, as a code or a name")->type_name("LANGUAGE");
  command.add_option("--to", options.target, "The language of the translation")->type_name("LANGUAGE");
  command.add_option("--format", arguments.format, "By default, as the file's name suggests")
      ->check(CLI::IsMember({"text", "html", "srt"}, CLI::ignore_case));
  command.add_option("-o,--output", arguments.output, "Replace this file, once all is translated")->type_name("FILE");
  add_beam(command, options.beam);
  command.add_option("--max-tokens", options.max_tokens, "Most tokens in a sentence's translation")->check(at_least(1));
  command.add_option("--context", arguments.model.options.context, "Split sentences of more tokens than this")
      ->check(at_least(16));
  add_profile(command, arguments.profile);
}

void add_options(CLI::App& command, ServeArguments& arguments) {
  add_model(command, arguments.model);
  server::ServiceOptions& service = arguments.service;
  const auto add_number = [&](const char* name, auto& value, const char* help, int least, int most) {
    command.add_option(name, value, help)
        ->capture_default_str()
        ->check(within(least, most, fmt::format("a number from {} to {}", least, most)));
  };
  command.add_option("--host", service.access.host, "The address to listen on")->capture_default_str();
  add_number("--port", service.port, "0 takes any that is free", 0, 65535);
  CLI::Option* key =
      command.add_option("--api-key", service.access.api_key, "Clients must send this as a bearer token")
          ->envname("WEFT_API_KEY");
  CLI::Option* no_key = command.add_flag("--no-api-key", "Let anyone in who can reach --host")->excludes(key);
  command.add_option("--allow-host", service.access.hosts, "Another name for this server, or *; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_option("--allow-origin", service.access.origins, "A site whose pages may call it, or *; may be repeated")
      ->type_name("ORIGIN")
      ->allow_extra_args(false);
  command.add_option("--name", service.name, "The model's name in answers");
  command.add_option("--context", arguments.model.options.context, "Most tokens in a prompt and its reply together")
      ->check(at_least(2));
  add_number("--parallel", service.sequences, "Replies that are written at once", 1, 256);
  add_number("--queue", service.queue, "Replies that may wait besides", 0, 4096);
  command.add_option("--cache-tokens", service.cache_tokens, "Most tokens in the cache, for all replies together")
      ->check(at_least(64));
  add_number("--drain", arguments.drain_seconds, "Seconds that requests get to finish after SIGTERM", 0, 86400);
  command.parse_complete_callback([&service, no_key] {
    if (server::is_loopback(service.access.host) || !service.access.api_key.empty() || no_key->count() > 0) return;
    throw CLI::ValidationError("--host", "other machines could reach this address, so give --api-key or --no-api-key");
  });
}

void add_options(CLI::App& command, BenchArguments& arguments) {
  add_model(command, arguments.model);
  add_list(command, "--prompt", arguments.prompt, "Prompt tokens for prefill; 0 skips it", 0);
  add_list(command, "--gen", arguments.gen, "Tokens to decode; 0 skips it", 0);
  add_list(command, "--depth", arguments.depth, "Tokens of context before decoding", 0);
  add_list(command, "--batch", arguments.batch, "Sequences at once", 1);
  command.add_option("--runs", arguments.runs, "Timed runs, after a warm-up")
      ->capture_default_str()
      ->check(at_least(1));
  add_sampling(command, arguments.sampling);
  add_profile(command, arguments.profile);
}

void add_options(CLI::App& command, TuneArguments& arguments) {
  add_model(command, arguments.model);
  add_list(command, "--prompt", arguments.prompt, "Prompt lengths to tune prefill for; 0 skips it", 0);
  add_list(command, "--depth", arguments.depth, "Tokens of context to tune decoding for", 0);
  add_list(command, "--batch", arguments.batch, "Sequences decoded at once; 0 skips decoding", 0);
  command.add_option("--candidates", arguments.candidates, "Tilings to try for each kernel")
      ->capture_default_str()
      ->check(at_least(1));
}

void add_options(CLI::App& command, PerplexityArguments& arguments) {
  add_model(command, arguments.model);
  PerplexityOptions& options = arguments.options;
  command.add_option("FILE", arguments.file, "The text to score; - is stdin")->required();
  command.add_option("--context", options.context, "Tokens in a chunk")->capture_default_str()->check(at_least(3));
  command.add_option("--chunks", options.max_chunks, "Score only this many chunks")->check(at_least(0));
  command.add_option("--step", options.step, "Tokens computed at once; 1 uses the decode kernels")->check(at_least(0));
}

void add_options(CLI::App& command, EmbedArguments& arguments) {
  add_model(command, arguments.model);
  command.add_option("FILE", arguments.file, "One text a line; absent or - is stdin");
  command.add_option("--context", arguments.model.options.context, "Most tokens in a text")->check(at_least(2));
}

void add_options(CLI::App& command, QuantizeArguments& arguments) {
  command.add_option("MODEL", arguments.model, kModelHelp)->required();
  command.add_option("FORMAT", arguments.format, "Q4_K_M, Q8_0, ...")
      ->required()
      ->check(check_name<formats::quantization_mix>);
  command.add_option("OUT", arguments.output, "The GGUF file to write")->required();
}

void add_options(CLI::App& command, InspectArguments& arguments) {
  command.add_option("MODEL", arguments.model, kModelHelp)->required();
  command.add_flag("--tensors", arguments.tensors, "List every tensor");
}

void add_options(CLI::App&, DevicesArguments&) {}

template <class Arguments>
void add_command(CLI::App& app, const char* name, void (*execute)(const Arguments&), const char* help) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand(name, help);
  add_options(command, *arguments);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([=] { execute(*arguments); });
}

int parse_and_execute(int argc, char** argv) {
  CLI::App app("Runs language models on any GPU, through WebGPU.", "weft");
  app.set_version_flag("--version", "weft " WEFT_VERSION);
  app.require_subcommand(0, 1);
  add_command(app, "run", run, "Answer a prompt, or chat");
  add_command(app, "serve", serve, "Serve a model to OpenAI's clients, with a chat page");
  add_command(app, "translate", translate, "Translate text, HTML or subtitles");
  add_command(app, "embed", embed, "Turn each line of a text into a vector");
  add_command(app, "bench", bench, "Measure prefill and decode speed");
  add_command(app, "tune", tune, "Find the fastest tilings for a model on this GPU, and remember them");
  add_command(app, "perplexity", perplexity, "Score a text file");
  add_command(app, "quantize", quantize, "Write a model as a quantised GGUF file");
  add_command(app, "inspect", inspect, "Describe a model's files");
  add_command(app, "devices", devices, "List the GPUs");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    return 0;
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print(text.str());
    return 0;
  } catch (const CLI::ParseError& error) {
    std::string message = error.what();
    if (const std::string own_name = "weft: "; message.starts_with(own_name)) message.erase(0, own_name.size());
    note(message + " (see --help)");
    return kBadUsage;
  }
}

}  // namespace
}  // namespace weft::cli

int main(int argc, char** argv) {
  weft::cli::open_console();
  weft::cli::handle_sudden_ends();
  int status = weft::cli::kFailure;
  try {
    status = weft::cli::parse_and_execute(argc, argv);
  } catch (const std::exception&) {
    weft::cli::note_exception();
  }
  std::_Exit(status);  // The system frees the GPU's objects far sooner than their destructors would.
}
