#include "console.h"

#include <algorithm>
#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#else
#include <unistd.h>
#endif

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/plain_text.h"
#include "formats/file_checks.h"
#include "text/utf8.h"

namespace weft::cli {

void open_console() {
#ifdef _WIN32
  for (std::FILE* stream : {stdin, stdout}) _setmode(fileno(stream), _O_BINARY);
  SetConsoleCP(CP_UTF8);
  SetConsoleOutputCP(CP_UTF8);
#endif
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to stdout: {}", std::strerror(errno));
  }
}

void print_json(const nlohmann::ordered_json& value) {
  print(value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

void note(std::string_view message) noexcept {
  std::fputs("weft: ", stderr);
  for (const unsigned char byte : message) std::fputc(byte < ' ' ? ' ' : byte, stderr);
  std::fputc('\n', stderr);
}

std::string read_text(const std::string& path) {
  const auto close = [](std::FILE* file) {
    if (file != stdin) std::fclose(file);
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(path == "-" ? stdin : std::fopen(path.c_str(), "rb"));
  std::string text;
  std::array<char, 1 << 16> block;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  const std::string name = path == "-" ? "stdin" : path;
  if (!file || std::ferror(file.get())) fail("cannot read {}: {}", name, std::strerror(errno));
  text = formats::blaming(name, [&] { return plain_text(text); });
  const std::string valid = text::repair_utf8(text);
  if (valid != text) {
    const auto line = 1 + std::count(text.begin(), std::ranges::mismatch(text, valid).in1, '\n');
    note(fmt::format("{} is not valid UTF-8 at line {}; such bytes are read as U+FFFD", name, line));
  }
  return text;
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, kUnits[unit]);
}

}  // namespace weft::cli
