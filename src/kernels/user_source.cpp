#include "kernels/user_source.h"

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>
#include <utility>

#include "base/fail.h"
#include "base/plain_text.h"

namespace weft::kernels {
namespace {

constexpr int kDeepestInclude = 32;
constexpr size_t kDeepestNesting = 200;     // Of conditions, and of macros within macros.
constexpr size_t kLongestCondition = 1000;  // std::regex recurses for each character.
constexpr size_t kMostBytes = 8 << 20;      // Includes and macros can double the text at each level.

bool in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

class Preprocessor {
 public:
  explicit Preprocessor(const KernelOptions& options) : includes_(options.includes), defines_(options.defines) {}

  void read(const std::string& file, const std::string& text, int depth) {
    std::vector<Branch> branches;
    std::istringstream lines(plain_text(text));
    int number = 0;
    for (std::string line; std::getline(lines, line);) {
      const std::string origin = fmt::format("{}:{}: {}", file, ++number, line);
      count(origin, origin);
      if (line.find('\0') != std::string::npos) fail("there is a NUL character at {}:{}", file, number);
      if (branches.size() > kDeepestNesting) fail("conditions nest more than {} deep, at {}", kDeepestNesting, origin);
      const bool active = std::ranges::all_of(branches, &Branch::taken);
      std::istringstream words(line.substr(0, line.find("//")));
      std::string directive, name, value;
      std::getline(words >> directive >> name >> std::ws, value);
      if (directive == "#ifdef" || directive == "#ifndef") {
        branches.emplace_back().offer(defines_.contains(name) == (directive == "#ifdef"));
      } else if (directive == "#if") {
        branches.emplace_back().offer(holds(fmt::format("{} {}", name, value), origin));
      } else if (directive == "#elif" || directive == "#else" || directive == "#endif") {
        if (branches.empty()) fail("no #if is open at {}", origin);
        branches.back().offer(directive != "#elif" || holds(fmt::format("{} {}", name, value), origin));
        if (directive == "#endif") branches.pop_back();
      } else if (directive.starts_with('#')) {
        if (directive != "#define" && directive != "#undef" && directive != "#include")
          fail("unknown directive at {}", origin);
        if (active) obey(directive, name, value, origin, depth);
      } else if (active) {
        result.wgsl += expanded(line, origin) + '\n';
        result.origins.push_back(origin);
      }
    }
    if (!branches.empty()) fail("{} lacks an #endif", file);
  }

  UserSource result;

 private:
  /// An open #if, of whose branches the first that holds is taken.
  struct Branch {
    bool taken = false, settled = false;

    void offer(bool holds) {
      taken = holds && !settled;
      settled |= holds;
    }
  };

  /// Terms between `&&` and `||`. Each is `defined(NAME)` or a macro's value, perhaps after `!`.
  bool holds(std::string condition, const std::string& origin) {
    static const std::regex kTerm(R"(^\s*(!?)\s*(?:defined\s*\(\s*(\w+)\s*\)|defined\s+(\w+)|(\w+))\s*(&&|\|\||$))");
    if (condition.size() > kLongestCondition)
      fail("a condition is over {} characters, at {}", kLongestCondition, origin);
    bool any = false, all = true;
    for (std::smatch term; std::regex_search(condition, term, kTerm); condition = term.suffix()) {
      bool value = defines_.contains(term.str(2) + term.str(3));
      if (term[4].matched) {
        std::string text;
        std::istringstream(expanded(term.str(4), origin)) >> text;
        value = text == "true" || std::strtoll(text.c_str(), nullptr, 0) != 0;
      }
      all &= value != (term.length(1) > 0);
      if (term[5] != "&&") any |= std::exchange(all, true);
      if (term.length(5) == 0) return any;
    }
    fail("a condition can only join macros and defined(NAME) by !, && and ||, at {}", origin);
  }

  void obey(const std::string& directive, std::string name, const std::string& value, const std::string& origin,
            int depth) {
    if (directive == "#include") {
      std::erase(name, '"');
      if (!includes_.contains(name)) fail("no such include was given, at {}", origin);
      if (depth == kDeepestInclude) fail("includes nest without end, at {}", origin);
      return read(name, includes_.at(name), depth + 1);
    }
    if (name.empty() || !std::ranges::all_of(name, in_word)) fail("a macro needs a plain name, at {}", origin);
    defines_.erase(name);
    if (directive == "#define") defines_[name] = value;
  }

  /// As in C, a macro is not expanded inside itself.
  std::string expanded(const std::string& text, const std::string& origin) {
    count(text, origin);
    if (expanding_.size() > kDeepestNesting) fail("macros nest more than {} deep, at {}", kDeepestNesting, origin);
    std::string output;
    for (auto at = text.begin(); at != text.end();) {
      const std::string token(at, std::max(std::find_if_not(at, text.end(), in_word), at + 1));
      at += std::ssize(token);
      const bool macro = defines_.contains(token) && expanding_.insert(token).second;
      output += macro ? expanded(defines_.at(token), origin) : token;
      if (macro) expanding_.erase(token);
    }
    return output;
  }

  void count(const std::string& text, const std::string& origin) {
    bytes_read_ += text.size() + 1;
    if (bytes_read_ > kMostBytes) fail("the shader expands to over {} MiB, at {:.200}", kMostBytes >> 20, origin);
  }

  const std::map<std::string, std::string>& includes_;
  std::map<std::string, std::string> defines_;
  std::set<std::string> expanding_;
  size_t bytes_read_ = 0;
};

}  // namespace

UserSource preprocess(std::string_view source, const KernelOptions& options) {
  Preprocessor preprocessor(options);
  preprocessor.read("source", std::string(source), 0);
  return std::move(preprocessor.result);
}

}  // namespace weft::kernels
