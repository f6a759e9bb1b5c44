#include "workers/native/diff/data_changes.h"

#include <fmt/core.h>

#include <algorithm>

#include "ipc/edit_kind.h"
#include "ipc/shared/words.h"
#include "workers/decompiler/c/text.h"
#include "workers/native/diff/meaning.h"
#include "workers/native/languages/known_data.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::uint64_t largest_shown_object = 256 << 10;
constexpr std::size_t items_in_row = 8;
constexpr std::size_t characters_in_row = 64;
constexpr std::size_t most_named_users = 4;
constexpr std::size_t most_followed_pointers = 16;
constexpr std::string_view other_data = "&data";

std::string_view bytes_of(const Program& program, const UsedData& data) {
  const Name* symbol = program.names().original_holding(data.address);
  const Address end = data.size != 0                           ? data.address + data.size
                      : symbol != nullptr && symbol->size != 0 ? symbol->address + symbol->size
                                                               : next_after(program.objects(), data.address);
  return program.image()
      .bytes_from(data.address)
      .substr(0, std::min(certain_end(program, data.address, end) - data.address, largest_shown_object));
}

std::string pointee_of(const NamedBuild& build, const Pointer& pointer) {
  const Program& program = build.program();
  if (pointer.is_import())
    return std::string(program.import_name(program.image().outline.linkage.imports[pointer.import]));
  if (program.function_holding(pointer.target) != nullptr) return build.name_at(pointer.target);
  const Literal* string = counted_string_at(program, pointer.at);
  const std::string_view text =
      string != nullptr ? string->text : c_string(program.image().bytes_from(pointer.target).substr(0, 256));
  const bool is_text =
      program.string_at(pointer.target) != nullptr ||
      (text.size() > 1 && std::ranges::all_of(text, [](char c) { return c >= ' ' && c < 0x7f; }));
  return string != nullptr || is_text ? ir::c::string_literal(text) : std::string(other_data);
}

// A row starts at each pointer, so that a new record shifts no other. Its index is no part of its meaning.
edits::Code rows_of(const NamedBuild& build, const UsedData& data, unsigned width) {
  const Image& image = build.program().image();
  std::string_view bytes = bytes_of(build.program(), data);
  const auto pointers = all_within(image.pointers, data.address, data.address + bytes.size(), &Pointer::at);
  // Zeros at the end may be alignment.
  const std::uint64_t size =
      std::max<std::uint64_t>({bytes.find_last_not_of('\0') + 1,
                               pointers.empty() ? 0 : pointers.back().at + 1 - data.address, data.size});
  bytes = bytes.substr(0, size);
  edits::Code code;
  const auto add_row = [&](std::uint64_t offset, const std::string& values) {
    code.lines.push_back({fmt::format("  [{}] = {},", offset / width, values), values});
  };
  if (pointers.empty() && width == 1 &&
      std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c < 0x7f; })) {
    for (std::size_t at = 0; at < bytes.size(); at += characters_in_row)
      add_row(at, ir::c::string_literal(bytes.substr(at, characters_in_row)));
    return code;
  }
  std::vector<std::string> row;
  std::uint64_t row_start = 0;
  for (std::uint64_t offset = 0; offset < size;) {
    const Pointer* pointer = image.pointer_at(data.address + offset);
    if (row.size() == items_in_row || (pointer != nullptr && !row.empty())) {
      add_row(std::exchange(row_start, offset), join(row));
      row.clear();
    }
    const std::int64_t number = sign_extend(image.read(data.address + offset, width).value_or(0), 8 * width);
    row.push_back(pointer != nullptr ? pointee_of(build, *pointer)
                  : width > 1 && number > -0x1000 && number < 0x10000
                      ? std::to_string(number)
                      : fmt::format(fmt::runtime(width == 1 ? "{}" : "{:#x}"),
                                    image.read(data.address + offset, width).value_or(0)));
    offset += pointer != nullptr ? image.word_size : width;
  }
  if (!row.empty()) add_row(row_start, join(row));
  return code;
}

std::string users_of(const NamedBuild& build, Address address) {
  std::vector<Address> users;
  for (const Edge& edge : build.program().edges_to(address)) {
    if (const Function* user = build.program().function_holding(edge.source)) users.push_back(user->start);
  }
  sort_distinct(users);
  std::vector<std::string> names;
  for (const Address user : std::span(users).first(std::min(users.size(), most_named_users)))
    names.push_back(build.name_at(user));
  if (names.empty()) return {};
  return fmt::format(
      "  // used by {}{}", join(names),
      users.size() > names.size() ? fmt::format(" and {} more", users.size() - names.size()) : "");
}

std::vector<content::Hunk> compare_rows(const NamedBuild& before, const UsedData& old_data,
                                        const NamedBuild& after, const UsedData& new_data,
                                        std::string_view remark) {
  const Image& image = after.program().image();
  const Address end = new_data.address + bytes_of(after.program(), new_data).size();
  const bool has_pointers = !all_within(image.pointers, new_data.address, end, &Pointer::at).empty();
  const unsigned width = has_pointers && new_data.element_size != 4 ? image.word_size : new_data.element_size;
  std::vector<content::Hunk> hunks =
      edits::compare_code(rows_of(before, old_data, width), rows_of(after, new_data, width)).hunks;
  for (content::Hunk& hunk : hunks) {
    // Rows say where they are, so they need no others around them.
    std::erase_if(hunk.lines, [](const std::string& line) { return line[0] == ' '; });
    const std::string head = fmt::format(" int{}_t {}[] = {{{}", 8 * width, new_data.name, remark);
    hunk.lines.insert(hunk.lines.begin(), head.substr(0, content::max_line_bytes));
    hunk.focus = 1;
    hunk.appraisal = {content::EditKind::changes_data,
                      static_cast<std::uint16_t>(hunk.lines.size() <= 5 ? 50 : 20)};
  }
  std::erase_if(hunks, [](const content::Hunk& hunk) { return hunk.lines.size() == 1; });
  return hunks;
}

std::span<const Pointer> pointers_in(const Program& program, const UsedData& data) {
  return all_within(program.image().pointers, data.address, data.address + bytes_of(program, data).size(),
                    &Pointer::at);
}

std::optional<UsedData> table_behind(const NamedBuild& build, const Pointer& pointer) {
  const Program& program = build.program();
  const Section* section = pointer.is_import() ? nullptr : program.image().section_at(pointer.target);
  if (section == nullptr || section->role != Section::Role::data ||
      go_type_at(program, pointer.target) != nullptr || pointee_of(build, pointer) != other_data)
    return std::nullopt;
  return UsedData{pointer.target, build.name_at(pointer.target), 0, program.image().word_size};
}

}  // namespace

std::vector<content::Hunk> compare_data(const NamedBuild& before, const UsedData& old_data,
                                        const NamedBuild& after, const UsedData& new_data,
                                        std::uint64_t& bytes_read) {
  const std::string users = users_of(after, new_data.address);
  const auto compare = [&](const UsedData& old_table, const UsedData& new_table) {
    bytes_read +=
        std::max(bytes_of(before.program(), old_table).size(), bytes_of(after.program(), new_table).size());
    return compare_rows(before, old_table, after, new_table, users);
  };
  std::vector<content::Hunk> hunks = compare(old_data, new_data);
  const auto old_pointers = pointers_in(before.program(), old_data);
  const auto new_pointers = pointers_in(after.program(), new_data);
  if (old_pointers.size() != new_pointers.size()) return hunks;
  for (std::size_t index = 0; index < std::min(new_pointers.size(), most_followed_pointers); ++index) {
    const std::optional<UsedData> old_table = table_behind(before, old_pointers[index]);
    const std::optional<UsedData> new_table = table_behind(after, new_pointers[index]);
    if (!old_table || !new_table || is_source_position(after.program(), *new_table)) continue;
    // Nothing says where such a table ends, so only an edit in place is believed.
    std::vector<content::Hunk> more = compare(*old_table, *new_table);
    if (more.size() == 1 && more[0].lines.size() == 3) hunks.push_back(std::move(more[0]));
  }
  return hunks;
}

bool have_like_tables(const Program& before, const std::vector<UsedData>& old_data, const Program& after,
                      const std::vector<UsedData>& new_data) {
  return std::ranges::equal(old_data, new_data, [&](const UsedData& a, const UsedData& b) {
    return bytes_of(before, a).size() == bytes_of(after, b).size();
  });
}

bool is_source_position(const Program& program, const UsedData& data) {
  const Literal* file = counted_string_at(program, data.address);
  return file != nullptr && is_source_file(file->text) &&
         bytes_of(program, data).size() <= 2 * program.image().word_size + 8;
}

}  // namespace rea::native
