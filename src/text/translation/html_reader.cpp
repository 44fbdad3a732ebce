// HTML. A passage runs from one tag that is not inline to the next.

#include <algorithm>
#include <ranges>
#include <utility>

#include "text/translation/document_reader.h"
#include "text/translation/html_tokens.h"

namespace weft::text {
namespace {

using Kind = HtmlToken::Kind;

constexpr std::string_view kInline =
    " a abbr acronym b bdi bdo big cite code data del dfn em font i img input ins kbd mark math nobr q ruby s samp "
    "small "
    "span strike strong sub sup time tt u var wbr ";
constexpr std::string_view kVoid = " area base br col embed hr img input link meta param source track wbr ";
constexpr std::string_view kNotProse = " code iframe kbd math noembed noframes samp script style textarea var xmp ";
/// These end at the start of the next, with no tag.
constexpr std::string_view kItems = " dd dt li option p td th tr ";
constexpr size_t kDeepest = 512;

bool is_among(std::string_view names, const std::string& name) {
  return names.find(' ' + name + ' ') != std::string_view::npos;
}

std::string attribute(const HtmlToken& token, const char* name) {
  const auto found = token.attributes.find(name);
  return found == token.attributes.end() ? "" : found->second;
}

class HtmlReader final : public DocumentReader {
  struct Element {
    std::string name;
    bool translated = true, preformatted = false;
  };

  void read(std::string_view text, bool last) override {
    // A browser may have only the mark to tell it the encoding.
    if (decoder_.had_mark() && !std::exchange(marked_, true)) add_verbatim("\uFEFF");
    tokenizer_.push(text, last, [&](const HtmlToken& token) { add(token); });
    if (last) end_passage();
  }

  void add(const HtmlToken& token) {
    const bool starts = token.kind == Kind::kStart, ends = token.kind == Kind::kEnd;
    const bool is_inline = is_among(kInline, token.name);
    if (starts && !is_inline) end_implied(token.name);
    if (starts && token.name == "meta") note_charset(attribute(token, "charset") + attribute(token, "content"), token);
    if (kept_depth_ > open_.size()) end_kept();
    const bool was_translated = open_.back().translated;
    const size_t depth = open_.size();
    if (starts) enter(token);
    const bool own_end = ends && leave(token.name) == kept_depth_;

    if (kept_depth_ > 0 && (kept_depth_ <= open_.size() || own_end)) {
      kept_ += token.source;
      if (own_end) end_kept();
    } else if (((starts || ends) && !is_inline) || !was_translated) {
      end_passage();
      add_verbatim(token.source);
    } else if (!open_.back().translated) {
      kept_ = token.source;
      kept_depth_ = open_.size();
    } else {
      add_inline(token, open_.size() > depth);
    }
  }

  void add_inline(const HtmlToken& token, bool opens) {
    end_kept();
    if (token.kind == Kind::kText) return add_text(token.source);
    source_ += token.source;
    std::string tag(token.source);
    if (opens) return builder_.open(token.name, std::move(tag));
    token.kind == Kind::kEnd ? builder_.close(token.name, std::move(tag)) : builder_.mark(std::move(tag));
  }

  void add_text(std::string_view text) {
    while (!text.empty()) {
      size_t length = open_.back().preformatted ? text.find('\n') + 1 : 0;
      if (length == 0 && source_.size() > kLongestPassage) length = text.find_last_of(" \n", late_cut(text)) + 1;
      add_characters(text.substr(0, length == 0 ? text.size() : length));
      if (length == 0) return;
      end_passage();
      text.remove_prefix(length);
    }
  }

  void add_characters(std::string_view text) {
    source_ += text;
    while (!text.empty()) {
      size_t length = std::min(text.find('&'), text.size());
      if (length > 0) {
        builder_.add_text(text.substr(0, length));
      } else {
        const auto in_name = [](char c) { return c == '#' || (c > 0 && std::isalnum(c) != 0); };
        length = std::find_if_not(text.begin() + 1, text.end(), in_name) - text.begin();
        if (text.substr(length).starts_with(';')) ++length;
        add_entity(std::string(text.substr(0, length)));
      }
      text.remove_prefix(length);
    }
  }

  void add_entity(const std::string& entity) {
    const std::string characters = HtmlTokenizer::decode(entity);
    builder_.add_text(characters);
    if (characters.empty() || !entity.ends_with(';')) return;
    size_t end = 0;
    const int32_t first = next_character(characters, end);
    if (end == characters.size()) builder_.passage.entities.emplace(first, entity);
  }

  void note_charset(const std::string& value, const HtmlToken& token) {
    if (token.attributes.contains("charset") || value.find("charset") != std::string::npos)
      ascii_ = !marked_ && value.find("utf-8") == std::string::npos && value.find("utf8") == std::string::npos;
  }

  void end_implied(const std::string& name) {
    const auto block =
        std::ranges::find_if(open_ | std::views::reverse, [](const Element& e) { return !is_among(kInline, e.name); });
    const bool same_kind = is_among(kItems, name) && is_among(kItems, block->name) &&
                           (name == block->name || (name[0] == block->name[0] && block->name != "tr"));
    if (same_kind || (block->name == "p" && name != "br" && kept_depth_ == 0))
      open_.erase(block.base() - 1, open_.end());
  }

  void enter(const HtmlToken& token) {
    const bool empty = is_among(kVoid, token.name) || (token.source.ends_with("/>") && token.name != "script");
    if (empty || open_.size() == kDeepest) return;
    const std::string wish = attribute(token, "translate");
    const bool refuses = wish == "no" || is_among(kNotProse, token.name) ||
                         is_among(' ' + attribute(token, "class") + ' ', "notranslate");
    open_.push_back({token.name, !refuses && (wish == "yes" || open_.back().translated),
                     token.name == "pre" || open_.back().preformatted});
  }

  /// Returns the depth of the element that ends, or SIZE_MAX if none is open.
  size_t leave(const std::string& name) {
    const auto found =
        std::ranges::find_if(open_ | std::views::reverse, [&](const Element& e) { return e.name == name; });
    if (found == open_.rend()) return SIZE_MAX;
    open_.erase(found.base() - 1, open_.end());
    return open_.size() + 1;
  }

  void end_kept() {
    if (std::exchange(kept_depth_, 0) == 0) return;
    source_ += kept_;
    builder_.keep(std::exchange(kept_, {}));
  }

  void end_passage() {
    end_kept();
    Passage passage = builder_.finish();
    passage.html = true;
    passage.ascii = ascii_;
    has_words(passage.text) ? add_passage(std::move(passage)) : add_verbatim(source_);
    source_.clear();
  }

  HtmlTokenizer tokenizer_;
  std::vector<Element> open_{1};  // The document itself, then each open element.
  PassageBuilder builder_;
  std::string source_;     // Of what the builder holds.
  std::string kept_;       // An inline element that is not translated, so far.
  size_t kept_depth_ = 0;  // Its depth, or 0.
  bool marked_ = false;
  bool ascii_ = false;  // The page declares an encoding other than UTF-8.
};

}  // namespace

std::unique_ptr<DocumentReader> html_reader() { return std::make_unique<HtmlReader>(); }

}  // namespace weft::text
