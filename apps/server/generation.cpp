#include "server/generation.h"

namespace weft::server {

using Clock = std::chrono::steady_clock;

ScoredToken Generation::scored(int32_t token, float log_probability) const {
  const std::string bytes = rules_->tokenizer.bytes(token);
  return {bytes.empty() ? rules_->tokenizer.spelling(token) : bytes, log_probability};
}

generate::Request Generation::add_choice(generate::Request request, bool scored, bool counts_prompt) {
  const size_t index = choices_.size();
  Choice* choice = &choices_.emplace_back(ReplyReader(rules_));
  const std::shared_ptr<Generation> self = shared_from_this();
  ++unfinished_;
  request.cancelled = [self] { return self->failed_.load(); };
  if (counts_prompt) {
    usage_.prompt += std::ssize(request.prompt);
    request.on_start = [self](int64_t cached) {
      const std::scoped_lock lock(self->mutex_);
      self->usage_.cached += cached;
    };
  }
  if (scored) request.on_scores = [choice](const generate::Scores& scores) { choice->scores = scores; };
  if (rules_->has_grammar()) {
    request.mask = [self, choice, index](std::span<uint32_t> mask) {
      return self->attempt(index, [&](std::vector<Delta>&) {
        choice->reader.allow(mask);
        return true;
      });
    };
  }
  request.on_token = [self, choice, index](int32_t token) {
    {
      const std::scoped_lock lock(self->mutex_);
      if (self->usage_.completion++ == 0) self->usage_.first_token = Clock::now();
    }
    return self->attempt(index, [&](std::vector<Delta>& deltas) {
      std::optional<ScoredToken> own;
      if (choice->scores) {
        own = self->scored(token, choice->scores->chosen);
        for (const auto& [other, score] : choice->scores->top) own->top.push_back(self->scored(other, score));
      }
      return choice->reader.push(token, std::move(own), deltas);
    });
  };
  request.on_finish = [self, choice, index](FinishReason reason) {
    self->attempt(index, [&](std::vector<Delta>& deltas) {
      choice->reader.finish(reason == FinishReason::kLength, deltas);
      return true;
    });
  };
  return request;
}

bool Generation::attempt(size_t choice, const std::function<bool(std::vector<Delta>&)>& work) {
  if (failed_) return false;
  std::vector<Delta> deltas;
  bool goes_on = false;
  try {
    goes_on = work(deltas);
  } catch (const std::exception&) {
    fail(ApiError::current());
    return false;
  }
  if (deltas.empty()) return goes_on;
  std::unique_lock lock(mutex_);
  if (deltas.back().kind == Delta::Kind::kFinish) {
    --unfinished_;
    usage_.reasoning += choices_[choice].reader.reasoning_tokens();
  }
  for (Delta& delta : deltas) deltas_.emplace_back(std::move(delta)).choice = choice;
  const bool wakes = streams_ || unfinished_ == 0;
  lock.unlock();
  if (wakes) changed_.notify_one();
  return goes_on;
}

void Generation::fail(const ApiError& error) {
  const std::scoped_lock lock(mutex_);
  if (!failed_.exchange(true)) error_ = error;
  changed_.notify_one();
}

void Generation::follow(const std::function<bool()>& client_left, Usage& usage,
                        const std::function<void(std::span<Delta>)>& on_deltas) {
  constexpr std::chrono::milliseconds kBetweenChecks(50);
  for (bool finished = false; !finished;) {
    std::unique_lock lock(mutex_);
    const bool woken = changed_.wait_for(lock, kBetweenChecks,
                                         [&] { return error_ || unfinished_ == 0 || (streams_ && !deltas_.empty()); });
    usage = usage_;
    finished = unfinished_ == 0;
    if (error_ && !finished) throw ApiError(*error_);
    std::vector<Delta> deltas = std::exchange(deltas_, {});
    lock.unlock();
    if (!woken && client_left()) throw ApiError::client_left();
    on_deltas(deltas);
  }
}

}  // namespace weft::server
