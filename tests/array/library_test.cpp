// What only C++ callers can reach. tests/python compares the functions themselves with NumPy.
#include <gmock/gmock.h>
#include <weft/compiled.h>
#include <weft/error.h>
#include <weft/ops.h>

#include <thread>

#include "array/program.h"

namespace weft {
namespace {

using Ints = std::vector<int32_t>;

TEST(Library, TakesSubscriptsAndAxes) {
  const Array x = reshape(arange(12), {2, 3, 2});
  EXPECT_EQ(subscript(x, {1, Slice{.step = -2}, NewAxis{}}).to_vector<int32_t>(), (Ints{10, 11, 6, 7}));
  EXPECT_EQ(sum(assign(x, {Ellipsis{}, 1}, 0), Axes(std::vector{0, 2})).to_vector<int32_t>(), (Ints{6, 10, 14}));
  EXPECT_EQ((Array(std::vector<int64_t>{INT64_MAX - 1}) + 1).to_vector<int64_t>()[0], INT64_MAX);
}

TEST(Library, ChecksIndicesUnlessTheyChangeBetweenRuns) {
  EXPECT_THROW(std::ignore = take(arange(3), Array(Ints{3})), IndexError);
  const array::State ids({1}, DType::kInt32);
  const Array taken = take(arange(3), ids.array());
  ids.write<int32_t>(0, Ints{3});
  EXPECT_EQ(taken.to_vector<int32_t>(), Ints{2});
}

TEST(Library, AssignsInPlaceWhenNothingElseHoldsTheTarget) {
  Array x = arange(100'000);
  eval({&x, 1});
  const compile::Storage* storage = &array::storage_of(x);
  for (int i = 0; i < 3; ++i) x = assign(x, {i}, subscript(x, {i + 1}) * 2);
  EXPECT_EQ(slice(x, 0, 0, 4).to_vector<int32_t>(), (Ints{2, 4, 6, 3}));
  eval({&x, 1});
  EXPECT_EQ(&array::storage_of(x), storage);
}

TEST(Library, WritesALargeMapOverAnOperandThatNothingElseHolds) {
  const auto storage_after_eval = [](const Array& x) {
    eval({&x, 1});
    return &array::storage_of(x);
  };
  Array x = arange(5'000'001);
  const compile::Storage* storage = storage_after_eval(x);
  x = 7 - x * 2 + x;
  EXPECT_EQ(storage_after_eval(x), storage);
  x = x + flip(x, 0);
  EXPECT_NE(storage_after_eval(x), storage);
  EXPECT_EQ(stack({min(x), max(x)}, 0).to_vector<int32_t>(), Ints(2, 14 - 5'000'000));
}

TEST(Library, TracesOnceForEachShape) {
  int traces = 0;
  const ArrayFunction twice = compiled([&](const std::vector<Array>& arguments) {
    ++traces;
    return std::vector{arguments[0] * 2};
  });
  EXPECT_EQ(twice({Array(Ints{1})})[0].to_vector<int32_t>(), Ints{2});
  EXPECT_EQ(twice({Array(Ints{4})})[0].to_vector<int32_t>(), Ints{8});
  EXPECT_EQ(twice({arange(2)})[0].to_vector<int32_t>(), (Ints{0, 2}));
  EXPECT_EQ(traces, 2);
}

TEST(Library, FreesAChainThatCannotBeSubmittedWithoutRecursion) {
  const Array start = array::State({1}, DType::kFloat32).array();
  std::weak_ptr<graph::Node> first;
  {
    Array x = -start;
    first = x.node();
    for (int i = 0; i < 100'000; ++i) x = -x;
  }
  EXPECT_TRUE(first.expired());
}

TEST(Library, LetsThreadsShareAnEvaluatedArray) {
  const Array shared(Ints{1, 2, 3});
  const auto work = [&](int offset) {
    for (int i = offset; i < offset + 30; ++i) EXPECT_EQ(sum(shared + i).to_vector<int32_t>(), Ints{6 + 3 * i});
  };
  const std::jthread other(work, 100);
  work(10);
}

}  // namespace
}  // namespace weft
