// HTML's tags and text with their own bytes, through libxml2's HTML5 tokenizer.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

struct _xmlParserCtxt;  // NOLINT(bugprone-reserved-identifier): libxml2's name.

namespace weft::text {

struct HtmlToken {
  enum class Kind : uint8_t { kText, kStart, kEnd, kOther };
  Kind kind = Kind::kText;
  std::string_view source;
  std::string name;  ///< In lower case, as are the attributes and their values.
  std::map<std::string, std::string> attributes;
};

class HtmlTokenizer {
 public:
  HtmlTokenizer();

  /// The tokens' sources join to the input. Text may come in several tokens, but no entity is divided.
  void push(std::string_view html, bool last, const std::function<void(const HtmlToken&)>& on_token);

  /// The characters of a text, or of one entity.
  [[nodiscard]] static std::string decode(std::string_view text);

 private:
  void parse(std::string_view html, bool last = false);

  std::unique_ptr<_xmlParserCtxt, void (*)(_xmlParserCtxt*)> parser_;
  HtmlToken token_;      // What the parser last reported.
  std::string text_;     // The characters that it has reported since.
  std::string pending_;  // The input since the last token.
};

}  // namespace weft::text
