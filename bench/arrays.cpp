// Times arrays from C++, and the reference shaders. bench/arrays.py runs it, and has the same cases.
//
//   arrays_bench [--reference FOLDER] ROWSxCOLUMNS... [embed:TOKENS] [nf4:SIDE] [loop:STEPS]
//
// Each line of the output is a case, the argument, who ran it, and microseconds, between tabs.
#include <fmt/format.h>
#include <weft/weft.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/fail.h"
#include "reference_shaders.h"

namespace weft::bench {
namespace {

constexpr double kSampleMicroseconds = 8000;

/// The median of three samples, each of which ends by waiting for the device.
double microseconds(const std::function<void()>& submit) {
  const auto sample = [&](int64_t repeats) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < repeats; ++i) submit();
    synchronize();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / repeats;
  };
  sample(2);
  const auto repeats = static_cast<int64_t>(std::ceil(kSampleMicroseconds / sample(8)));
  std::array times{sample(repeats), sample(repeats), sample(repeats)};
  std::ranges::sort(times);
  return times[1];
}

Array stored(const Array& x) {
  eval({&x, 1});
  return x;
}

class Bench {
 public:
  std::optional<ReferenceShaders> shaders;

  void run(const std::string& argument) {
    argument_ = argument;
    const size_t split = argument.find(':') != argument.npos ? argument.find(':') : argument.find('x');
    const std::string kind = argument.substr(0, split);
    const int64_t number = std::stoll(argument.substr(split + 1));
    if (kind == "embed") return embed(number);
    if (kind == "nf4") return nf4(number);
    if (kind == "loop") return loop(number);
    matrix(std::stoll(kind), number);
  }

 private:
  Array noise(const Shape& shape) { return stored(random_.uniform(shape, DType::kFloat32) - 0.5); }

  void report(std::string_view name, std::string_view who, double time) const {
    fmt::print("{}\t{}\t{}\t{:.2f}\n", name, argument_, who, time);
  }

  void time(std::string_view name, const std::function<Array()>& compute,
            const std::function<ReferenceRun()>& reference = {}) const {
    report(name, "C++", microseconds([&] { stored(compute()); }));
    if (!reference || !shaders) return;
    const ReferenceRun theirs = reference();
    report(name, "reference", microseconds([&] { gpu::run(theirs.dispatches); }));
    const float error = (max(abs(compute() - theirs.result)) / max(abs(theirs.result))).to_vector<float>()[0];
    if (!(error < 1e-2)) fail("{} of {} differs from the reference shader's by {}", name, argument_, error);
  }

  void matrix(int64_t rows, int64_t columns) {
    const Array x = noise({rows, columns});
    const Array row = noise({columns});
    const Array flat = stored(reshape(x, {-1}));
    const Array ids = stored(random_.permutation(rows));
    const int64_t block = std::min<int64_t>(64, std::llround(std::sqrt(std::min(rows, columns)))) | columns % 2;
    const Array a = noise({rows / block, columns / block});
    const Array b = noise({block, block});
    const Array left = noise({std::min(rows, 4096 - rows % 2), std::min(columns, 4096 - columns % 2)});
    const Array right = stored(matrix_transpose(left));

    time("x * a + b", [&] { return x * 2 + 1; }, [&] { return shaders->scale(x, 2, 1); });
    time("add a row", [&] { return x + row; }, [&] { return shaders->add_row(x, row); });
    time("kron", [&] { return kron(a, b); }, [&] { return shaders->kron(a, b); });
    time("seven maps", [&] { return exp(-abs(x * 2 + 1)) * x - 3; });
    time("softmax", [&] {
      const Array powers = exp(x - max(x, 1));
      return powers / sum(powers, 1);
    });
    time("layer norm", [&] {
      const Array centred = x - mean(x, 1);
      return centred * rsqrt(mean(centred * centred, 1) + 1e-5);
    });
    time("exp", [&] { return exp(x); });
    time("transpose", [&] { return matrix_transpose(x); });
    time("sum of all", [&] { return sum(flat, 0); });
    time("sum of axis 0", [&] { return sum(x, 0); });
    time("sum of axis 1", [&] { return sum(x, 1); });
    time("cumsum of all", [&] { return cumulative_sum(flat, 0); });
    time("cumsum of axis 0", [&] { return cumulative_sum(x, 0); });
    time("cumsum of axis 1", [&] { return cumulative_sum(x, 1); });
    time("argmax of all", [&] { return argmax(flat, 0); });
    time("argmax of axis 1", [&] { return argmax(x, 1); });
    time("gather", [&] { return take(x, ids, 0); });
    time("matmul", [&] { return matmul(left, right); });
    time("sort of all", [&] { return sort(flat); });
    time("argsort of all", [&] { return argsort(flat); });
    time("sort of axis 1", [&] { return sort(x); });
  }

  void embed(int64_t tokens) {
    const Array table = noise({24000, 448});
    const Array positions = noise({32, 448});
    const Array ids = stored(random_.integers(0, table.shape(0), {tokens}, DType::kInt32));
    const Array places = stored(remainder(arange(tokens), positions.shape(0)));
    const Array words = stored(bitwise_left_shift(places, 16) + ids);
    time(
        "embed", [&] { return take(table, ids, 0) * std::sqrt(table.shape(1)) + take(positions, places, 0); },
        [&] { return shaders->embed(words, table, positions); });
  }

  void nf4(int64_t side) {
    const Array x = noise({std::min<int64_t>(side, 512), side});
    const Array codes = stored(random_.integers(0, 256, {side, side / 2}, DType::kUint8));
    // In weft's blocks the scale comes first, and the first of two codes is in the high nibble.
    const Array swapped = reshape(bitwise_left_shift(codes, 4) + bitwise_right_shift(codes, 4), {-1, 32});
    const Array one(std::as_bytes(std::span<const float>(std::array{1.0F})), DType::kUint8, {4});
    const auto bytes = concat({broadcast_to(one, {swapped.shape(0), 4}), swapped}, 1).to_vector<uint8_t>();
    const Weights weights(std::as_bytes(std::span(bytes)), weight_format("nf4"), side, side);
    time("NF4 matmul", [&] { return quantized_matmul(x, weights); }, [&] { return shaders->nf4_matmul(x, codes); });
  }

  void loop(int64_t steps) {
    const Array start = noise({1000});
    for (const bool each : {false, true}) {
      const double time = microseconds([&] {
        Array x = start;
        for (int64_t i = 0; i < steps; ++i) x = each ? stored(x + i) : x + i;
        stored(x);
      });
      report(each ? "small op, each evaluated" : "small op", "C++", time / static_cast<double>(steps));
    }
  }

  Generator random_{0};
  std::string argument_;
};

}  // namespace
}  // namespace weft::bench

int main(int count, char** arguments) try {
  weft::bench::Bench bench;
  for (int i = 1; i < count; ++i) {
    if (std::strcmp(arguments[i], "--reference") == 0 && i + 1 < count) {
      bench.shaders.emplace(arguments[++i]);
    } else {
      bench.run(arguments[i]);
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "arrays_bench: %s\n", error.what());
  return 1;
}
