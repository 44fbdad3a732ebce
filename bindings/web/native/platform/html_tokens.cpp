// A page has the whole document in memory anyway, so the host splits it at once.
#include "text/translation/html_tokens.h"

#include "formats/letter_case.h"
#include "host_call.h"

namespace weft::text {

HtmlTokenizer::HtmlTokenizer() : parser_(nullptr, nullptr) {}

void HtmlTokenizer::push(std::string_view html, bool last, const std::function<void(const HtmlToken&)>& on_token) {
  pending_ += html;
  if (!last) return;
  for (const nlohmann::json& given : web::call_host_for_json("htmlTokens", pending_)) {
    HtmlToken token{.kind = given.at("kind"),
                    .source = given.at("source").get_ref<const std::string&>(),
                    .name = formats::lower_case(given.at("name").get<std::string>())};
    for (const nlohmann::json& attribute : given.at("attributes")) {
      token.attributes.emplace(formats::lower_case(attribute[0].get<std::string>()),
                               formats::lower_case(attribute[1].get<std::string>()));
    }
    on_token(token);
  }
}

std::string HtmlTokenizer::decode(std::string_view text) { return web::call_host("decodeHtml", text); }

}  // namespace weft::text
