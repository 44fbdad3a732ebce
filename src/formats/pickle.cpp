// A pickle is a program for a stack machine. These are the instructions of protocols 2 to 5 that build plain data.
#include "formats/pickle.h"

#include <cstring>
#include <map>
#include <utility>

#include "base/fail.h"

namespace weft::formats {
namespace {

using Kind = Pickled::Kind;

// Far more than a model's index needs, yet a pickle that lies costs little time or memory.
constexpr size_t kMaxSteps = 2 << 20;  // Copying an item counts as one.
constexpr size_t kMaxCopiedItems = 64;

enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kFloat = 'G',
  kInt4 = 'J',
  kInt1 = 'K',
  kInt2 = 'M',
  kNone = 'N',
  kPersistentId = 'Q',
  kReduce = 'R',
  kBytes4 = 'T',
  kBytes1 = 'U',
  kText4 = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kGet1 = 'h',
  kGet4 = 'j',
  kPut1 = 'q',
  kPut4 = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProtocol = 0x80,
  kTuple1 = 0x85,
  kTuple2,
  kTuple3,
  kTrue,
  kFalse,
  kLong,
  kText1 = 0x8c,
  kStackGlobal = 0x93,
  kMemoize,
  kFrame,
};

}  // namespace

const Pickled& Pickled::item(size_t index, Kind wanted) const {
  if (index >= items.size() || items[index]->kind != wanted)
    fail("the pickle does not describe tensors as PyTorch does");
  return *items[index];
}

class PickleReader::Machine {
 public:
  explicit Machine(PickleReader& reader) : reader_(reader) {}

  const Pickled& run() {
    while (reader_.steps_++ < kMaxSteps) {
      const auto opcode = static_cast<Opcode>(number(1));
      if (opcode == kStop) return top();
      step(opcode);
    }
    fail("the pickle has more than {} instructions", kMaxSteps);
  }

 private:
  void step(Opcode opcode) {
    switch (opcode) {
        // clang-format off
      case kProtocol: take(1); return;
      case kFrame: take(8); return;
      case kStop: return;
      case kMark: marks_.push_back(stack_.size()); return;
      case kFloat: take(8); return push({});
      case kNone: return push({});
      case kTrue: case kFalse: return push({Kind::kInteger, opcode == kTrue});
      case kInt1: return push({Kind::kInteger, number(1)});
      case kInt2: return push({Kind::kInteger, number(2)});
      case kInt4: return push_signed(4);
      case kLong: return push_signed(number(1));
      case kText1: case kBytes1: return push({Kind::kText, 0, std::string(take(number(1)))});
      case kText4: case kBytes4: return push({Kind::kText, 0, std::string(take(number(4)))});
      case kEmptyDict: return push({Kind::kDict});
      case kEmptyList: case kEmptyTuple: return push({Kind::kList});
      case kTuple1: case kTuple2: case kTuple3: return push({Kind::kList, 0, "", pop(opcode - kTuple1 + 1)});
      case kTuple: return push({Kind::kList, 0, "", pop_to_mark()});
      case kAppend: return extend(Kind::kList, pop(1));
      case kAppends: return extend(Kind::kList, pop_to_mark());
      case kSetItem: return extend(Kind::kDict, pop(2));
      case kSetItems: return extend(Kind::kDict, pop_to_mark());
      case kPut1: case kPut4: memo_[number(opcode == kPut1 ? 1 : 4)] = &top(); return;
      case kMemoize: memo_.emplace(memo_.size(), &top()); return;
      case kGet1: case kGet4: return recall(number(opcode == kGet1 ? 1 : 4));
      case kGlobal: { const std::string_view module = line(); return push_global(module, line()); }
      case kStackGlobal: { const auto parts = pop(2); return push_global(parts[0]->text, parts[1]->text); }
      case kPersistentId: return push({Kind::kPersistent, 0, "", few_items(*pop(1)[0])});
      case kReduce: return push_call(pop(2));
      case kBuild: pop(1); return;  // An object's attributes, such as a state dict's version numbers.
        // clang-format on
    }
    fail("the pickle has the instruction {:#04x}, which no file of plain tensors needs", static_cast<int>(opcode));
  }

  std::string_view take(size_t size) {
    if (size > reader_.rest_.size()) fail("the file is truncated: it ends inside its pickle");
    const std::string_view bytes = reader_.rest_.substr(0, size);
    reader_.rest_.remove_prefix(size);
    return bytes;
  }

  std::string_view line() {
    const std::string_view text = take(reader_.rest_.find('\n'));
    take(1);
    return text;
  }

  int64_t number(size_t size) {
    int64_t value = 0;
    const std::string_view bytes = take(size);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  void push(Pickled value) { stack_.push_back(&reader_.values_.emplace_back(std::move(value))); }

  void push_signed(size_t size) {
    if (size > sizeof(int64_t)) return push({Kind::kOther, 0, std::string(take(size))});
    const int unused = size == 0 ? 0 : 64 - 8 * size;
    push({Kind::kInteger, number(size) << unused >> unused});
  }

  void push_global(std::string_view module, std::string_view name) {
    constexpr size_t kLongestShown = 100;
    std::string global = fmt::format("{}.{}", module.substr(0, kLongestShown), name.substr(0, kLongestShown));
    if (!reader_.is_allowed_(global)) fail("the pickle names {:?}, and weft reads only tensors and containers", global);
    push({Kind::kGlobal, 0, std::move(global)});
  }

  void push_call(const std::vector<Pickled*>& parts) {
    if (parts[0]->kind != Kind::kGlobal) fail("the pickle is corrupt: it calls a value");
    if (parts[0]->text == "collections.OrderedDict") return push({Kind::kDict, 0, "", pairs_in(*parts[1])});
    push({Kind::kCall, 0, parts[0]->text, few_items(*parts[1])});
  }

  // Python 2 passes an OrderedDict its items as a list of pairs, which is used up here.
  std::vector<Pickled*> pairs_in(Pickled& arguments) {
    std::vector<Pickled*> items;
    if (arguments.items.empty()) return items;
    for (const Pickled* pair : std::exchange(arguments.items[0]->items, {})) {
      if (pair->items.size() != 2) fail("the pickle is corrupt: a dict's item is not a pair");
      items.insert(items.end(), pair->items.begin(), pair->items.end());
    }
    reader_.steps_ += items.size();
    return items;
  }

  std::vector<Pickled*> few_items(const Pickled& tuple) {
    if (tuple.items.size() > kMaxCopiedItems) fail("the pickle is corrupt: it passes {} arguments", tuple.items.size());
    reader_.steps_ += tuple.items.size();
    return tuple.items;
  }

  void recall(int64_t key) {
    const auto found = memo_.find(key);
    if (found == memo_.end()) fail("the pickle is corrupt: it recalls a value that it never stored");
    stack_.push_back(found->second);
  }

  Pickled& top() {
    if (stack_.empty()) fail("the pickle is corrupt: its stack runs out");
    return *stack_.back();
  }

  std::vector<Pickled*> pop(size_t count) {
    if (count > stack_.size()) fail("the pickle is corrupt: its stack runs out");
    std::vector<Pickled*> items(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<Pickled*> pop_to_mark() {
    if (marks_.empty()) fail("the pickle is corrupt: it ends a list that it never began");
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void extend(Kind kind, const std::vector<Pickled*>& items) {
    if (top().kind != kind || (kind == Kind::kDict && items.size() % 2 != 0))
      fail("the pickle is corrupt: it adds items to what cannot hold them");
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  PickleReader& reader_;
  std::vector<Pickled*> stack_;
  std::vector<size_t> marks_;
  std::map<int64_t, Pickled*> memo_;
};

const Pickled& PickleReader::read() { return Machine(*this).run(); }

}  // namespace weft::formats
