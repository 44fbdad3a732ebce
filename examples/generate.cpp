// Streams a model's answer: generate MODEL PROMPT
#include <weft/weft.h>

#include <iostream>

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: generate MODEL PROMPT");
  weft::Model model = weft::load(arguments[1]);
  const auto print = [](std::string_view text) { std::cout << text << std::flush; };
  model.stream(arguments[2], print, {.max_tokens = 32, .sampling = weft::Sampling{.temperature = 0}});
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
