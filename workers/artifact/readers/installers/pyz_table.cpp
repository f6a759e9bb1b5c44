#include "workers/artifact/readers/installers/pyz_table.h"

#include <optional>

#include "workers/artifact/budget.h"
#include "workers/streams/codecs.h"

namespace rea::artifact {
namespace {

void require_pyz(bool is_usual) {
  if (!is_usual) throw Unsupported("its table of modules is laid out in a way that REA does not read");
}

// An object whose type has the high bit set can be referred to later, by its place among those.
class PyzTableReader {
 public:
  explicit PyzTableReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] std::size_t left() const { return rest_.size(); }

  std::uint32_t take_list() {
    require_pyz(take_type() == '[');
    return le32(take(4), 0);
  }

  void take_tuple(char size) { require_pyz(take_type() == ')' && take(1)[0] == size); }

  std::string_view take_text() {
    const char type = take_type();
    const bool is_short = type == 'z' || type == 'Z';
    require_pyz(is_short || std::string_view("aAut").find(type) != std::string_view::npos);
    return take(is_short ? static_cast<std::uint8_t>(take(1)[0]) : le32(take(4), 0));
  }

  std::uint32_t take_number() {
    const std::size_t known = referable_.size();
    const char type = take_type();
    if (type == 'T' || type == 'F') return type == 'T' ? 1 : 0;
    const std::uint32_t value = le32(take(4), 0);
    require_pyz(type == 'i' || (type == 'r' && value < known && referable_[value]));
    if (type == 'r') return *referable_[value];
    if (referable_.size() > known) referable_.back() = value;
    return value;
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view bytes = field(rest_, 0, size);
    rest_.remove_prefix(size);
    return bytes;
  }

  char take_type() {
    const auto type = static_cast<std::uint8_t>(take(1)[0]);
    if (type >= 0x80) referable_.emplace_back();
    return static_cast<char>(type & 0x7f);
  }

  std::string_view rest_;
  std::vector<std::optional<std::uint32_t>> referable_;  // the values of those that are numbers
};

}  // namespace

PyzTable read_pyz_table(std::string_view bytes, const ScanLimits& limits) {
  PyzTableReader reader(bytes);
  PyzTable table;
  const std::uint32_t count = reader.take_list();
  check_entry_count(limits, count, "the table of modules");
  while (table.records.size() < count) {
    reader.take_tuple(2);
    std::string name(reader.take_text());
    reader.take_tuple(3);
    table.records.push_back(
        {std::move(name), reader.take_number(), reader.take_number(), reader.take_number()});
  }
  table.size = bytes.size() - reader.left();
  return table;
}

}  // namespace rea::artifact
