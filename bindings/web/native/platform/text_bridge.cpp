// The C ABI of bridge/text, over JavaScript's libraries in place of the crates. A tokenizer's pointer is its number.
#include <weft/error.h>
#include <weft_text_bridge.h>

#include "host_call.h"

namespace {

using nlohmann::json;
using weft::web::call_host;

std::string_view view(WeftBytes bytes) { return {bytes.data, bytes.size}; }
uintptr_t number_of(const WeftTokenizer* tokenizer) { return reinterpret_cast<uintptr_t>(tokenizer); }

void write(WeftSink sink, std::string_view text) { sink.write(sink.target, {text.data(), text.size()}); }

bool answer(WeftSink sink, const char* name, WeftBytes text, const json& arguments) try {
  write(sink, call_host(name, view(text), arguments));
  return true;
} catch (const weft::Error& error) {
  write(sink, error.what());
  return false;
}

}  // namespace

void weft_utf8_repair(WeftBytes bytes, WeftSink sink) { answer(sink, "echo", bytes, json::array()); }

bool weft_tokenizer_upgrade(WeftBytes definition, WeftSink sink) {
  write(sink, view(definition));
  return true;
}

WeftTokenizer* weft_tokenizer_new(WeftBytes definition, WeftSink error) try {
  return reinterpret_cast<WeftTokenizer*>(std::stoul(call_host("newTokenizer", view(definition))));
} catch (const weft::Error& failure) {
  write(error, failure.what());
  return nullptr;
}

void weft_tokenizer_free(WeftTokenizer* tokenizer) {
  call_host("freeTokenizer", "", json::array({number_of(tokenizer)}));
}

bool weft_tokenizer_encode(const WeftTokenizer* tokenizer, WeftBytes text, bool post_process, bool match_special,
                           WeftSink sink) {
  return answer(sink, "encode", text, {number_of(tokenizer), post_process, match_special});
}

bool weft_tokenizer_split(const WeftTokenizer* tokenizer, WeftBytes text, bool match_special, WeftSink sink) {
  return answer(sink, "split", text, {number_of(tokenizer), match_special});
}

bool weft_tokenizer_decode(const WeftTokenizer* tokenizer, const uint32_t* ids, size_t count, WeftSink sink) {
  return answer(sink, "decode", {}, {number_of(tokenizer), std::vector(ids, ids + count)});
}

bool weft_tokenizer_spelling(const WeftTokenizer* tokenizer, uint32_t id, WeftSink sink) {
  return answer(sink, "spelling", {}, {number_of(tokenizer), id});
}

int64_t weft_tokenizer_find(const WeftTokenizer* tokenizer, WeftBytes spelling) {
  return std::stoi(call_host("find", view(spelling), json::array({number_of(tokenizer)})));
}

bool weft_template_render(WeftBytes source, WeftBytes variables, uint64_t fuel, WeftSink sink) {
  return answer(sink, "render", source, {view(variables), fuel});
}
