#include "workers/wasm/memory.h"

#include "ipc/shared/text.h"

namespace rea::wasm {
namespace {

constexpr std::size_t shortest_text = 4;
constexpr std::size_t longest_slice = 4096;

std::size_t end_of_text(std::string_view bytes, std::size_t end) {
  for (std::size_t next = end; next < bytes.size(); end = next) {
    const char32_t code_point = next_code_point(bytes, next);
    const bool is_space = code_point == U'\t' || code_point == U'\n' || code_point == U'\r';
    if ((code_point < U' ' && !is_space) || code_point == 0x7f || code_point == 0xfffd) break;
  }
  return end;
}

}  // namespace

void Memory::add_segment(std::string_view bytes, std::optional<std::uint64_t> address) {
  for (std::size_t start = 0; start < bytes.size();) {
    const std::string_view text = bytes.substr(start, end_of_text(bytes, start) - start);
    if (text.size() >= shortest_text) {
      const std::uint32_t string = module_.string_at(module_.offset_of(text), text);
      if (address) runs_[*address + start] = {text, string};
    }
    start += text.size() + 1;
  }
}

std::optional<std::uint32_t> Memory::string_at(std::uint64_t address, std::optional<std::uint64_t> length) {
  // Linkers leave the first kilobyte empty. Where one does not, small numbers are still mostly numbers.
  constexpr std::uint64_t lowest_address = 256;
  const auto next = runs_.upper_bound(address);
  if (next == runs_.begin() || address < lowest_address) return std::nullopt;
  const auto& [start, run] = *std::prev(next);
  if (address == start) return run.string;
  const std::uint64_t within = address - start;
  if (!length || *length < shortest_text || *length > longest_slice || within >= run.text.size() ||
      *length > run.text.size() - within)
    return std::nullopt;
  if (const auto known = slices_.find(address); known != slices_.end()) return known->second;
  const std::string_view slice = run.text.substr(within, *length);
  const std::uint32_t string = module_.string_at(module_.offset_of(slice), slice);
  return slices_[address] = string;
}

}  // namespace rea::wasm
