// Estimates π from random points, and shows that a softmax written from primitives is one kernel.
#include <weft/weft.h>

#include <iostream>

int main() try {
  weft::Generator random(1);
  const weft::Array x = random.uniform({100'000});
  const weft::Array y = random.uniform({100'000});
  std::cout << "pi is about " << (4 * mean(less(x * x + y * y, 1))).to_vector<float>()[0] << '\n';

  const weft::Array scores(std::vector<float>{1, 2, 3, 1000, 1000, 0}, {2, 3});
  const weft::Array powers = exp(scores - max(scores, -1));
  const weft::Array softmax = powers / sum(powers, -1);
  std::cout << "softmax takes " << weft::explain({&softmax, 1}).size() << " kernel:";
  for (const float value : softmax.to_vector<float>()) std::cout << ' ' << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
