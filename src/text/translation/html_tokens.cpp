#include "text/translation/html_tokens.h"

#include <libxml/HTMLparser.h>

#include <utility>

#include "formats/letter_case.h"

namespace weft::text {
namespace {

using Kind = HtmlToken::Kind;

std::string lower(const xmlChar* text) {
  return text == nullptr ? "" : formats::lower_case(reinterpret_cast<const char*>(text));
}

/// Where a tag or a comment starts in text that is not raw.
size_t markup_start(std::string_view html) {
  for (size_t at = 0; (at = html.find('<', at)) < html.size() - 1; ++at) {
    const char next = html[at + 1];
    const bool letter = (next | 0x20) >= 'a' && (next | 0x20) <= 'z';
    if (letter || next == '!' || next == '?' || next == '/') return at;
  }
  return html.size();
}

}  // namespace

HtmlTokenizer::HtmlTokenizer() : parser_(nullptr, htmlFreeParserCtxt) {
  htmlSAXHandler handler{};
  handler.startElement = [](void* self, const xmlChar* name, const xmlChar** attributes) {
    HtmlToken& token = static_cast<HtmlTokenizer*>(self)->token_ = {.kind = Kind::kStart, .name = lower(name)};
    for (; attributes != nullptr && attributes[0] != nullptr; attributes += 2)
      token.attributes.emplace(lower(attributes[0]), lower(attributes[1]));
  };
  handler.endElement = [](void* self, const xmlChar* name) {
    static_cast<HtmlTokenizer*>(self)->token_ = {.kind = Kind::kEnd, .name = lower(name)};
  };
  handler.comment = [](void* self, const xmlChar*) { static_cast<HtmlTokenizer*>(self)->token_ = {Kind::kOther}; };
  handler.internalSubset = [](void* self, const xmlChar*, const xmlChar*, const xmlChar*) {
    static_cast<HtmlTokenizer*>(self)->token_ = {Kind::kOther};
  };
  handler.characters = [](void* self, const xmlChar* text, int length) {
    static_cast<HtmlTokenizer*>(self)->text_.append(reinterpret_cast<const char*>(text), length);
  };
  parser_.reset(htmlCreatePushParserCtxt(&handler, this, nullptr, 0, nullptr, XML_CHAR_ENCODING_UTF8));
  if (!parser_) throw std::bad_alloc();
  htmlCtxtUseOptions(parser_.get(), HTML_PARSE_HTML5 | HTML_PARSE_IGNORE_ENC | HTML_PARSE_HUGE | HTML_PARSE_NOERROR);
  parse("<body>");  // The parser holds back its first four bytes, and drops white space before the first tag.
  token_ = {};
}

void HtmlTokenizer::parse(std::string_view html, bool last) {
  htmlParseChunk(parser_.get(), html.data(), static_cast<int>(html.size()), last ? 1 : 0);
}

// The parser gives no places. So it is fed up to each ">" in turn, and a tag that it reports must end there.
void HtmlTokenizer::push(std::string_view html, bool last, const std::function<void(const HtmlToken&)>& on_token) {
  const auto give = [&](HtmlToken token, size_t begin, size_t end) {
    token.source = std::string_view(pending_).substr(begin, end - begin);
    if (!token.source.empty()) on_token(token);
  };
  while (!html.empty()) {
    const std::string_view piece = html.substr(0, std::min(html.find('>'), html.size() - 1) + 1);
    html.remove_prefix(piece.size());
    pending_ += piece;
    parse(piece);
    text_.clear();
    if (token_.kind == Kind::kText) continue;
    const size_t start = token_.kind == Kind::kEnd ? pending_.rfind("</") : markup_start(pending_);
    give({}, 0, start);
    give(std::exchange(token_, {}), start, pending_.size());
    pending_.clear();
  }
  if (pending_.empty()) return;
  const size_t start = markup_start(pending_);
  const size_t whole = last ? start : pending_.find_last_of(" \n", start) + 1;
  give({}, 0, whole);
  if (last) give({Kind::kOther}, whole, pending_.size());  // A tag that never ends.
  pending_.erase(0, last ? pending_.size() : whole);
}

std::string HtmlTokenizer::decode(std::string_view text) {
  HtmlTokenizer tokenizer;
  tokenizer.parse(text, true);
  return std::move(tokenizer.text_);
}

}  // namespace weft::text
