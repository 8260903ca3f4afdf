#include "exec/history_rows.hpp"

#include <algorithm>
#include <deque>
#include <utility>

namespace lockstep::compiler {
namespace {

struct history;

class history_part final : public runtime::memory {
public:
  history_part(history& owner, std::byte* data, std::size_t bytes) : owner_(owner), data_(data), bytes_(bytes) {}

  [[nodiscard]] history& owner() const { return owner_; }
  [[nodiscard]] std::byte* data() const override { return data_; }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }
  void keep_until(std::shared_ptr<runtime::event> point) override;

private:
  history& owner_;
  std::byte* data_;
  std::size_t bytes_;
};

struct history {
  explicit history(std::shared_ptr<runtime::memory> its_block)
      : block(std::move(its_block)), whole(*this, block->data(), block->bytes()) {}

  std::shared_ptr<runtime::memory> block;
  history_part whole;
  std::deque<history_part> rows;
};

void history_part::keep_until(std::shared_ptr<runtime::event> point) { owner_.block->keep_until(std::move(point)); }

}  // namespace

values outputs_of_tape(values rolled_outputs, std::span<const output_place> places) {
  if (std::ranges::none_of(places, &output_place::is_row)) return rolled_outputs;
  std::vector<std::shared_ptr<history>> histories(rolled_outputs.size());
  values outputs;
  for (const output_place& each : places) {
    if (!each.is_row()) {
      outputs.push_back(rolled_outputs[each.output]);
      continue;
    }
    std::shared_ptr<history>& owner = histories[each.output];
    if (!owner) owner = std::make_shared<history>(rolled_outputs[each.output]);
    outputs.emplace_back(owner, &owner->rows.emplace_back(*owner, owner->whole.data() + each.offset, each.row_bytes));
  }
  return outputs;
}

std::shared_ptr<runtime::memory> history_of(const std::shared_ptr<runtime::memory>& row) {
  const auto* const part = dynamic_cast<const history_part*>(row.get());
  if (part == nullptr || part == &part->owner().whole) return nullptr;
  return {row, &part->owner().whole};
}

}  // namespace lockstep::compiler
