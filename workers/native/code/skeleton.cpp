#include "workers/native/code/skeleton.h"

#include <algorithm>
#include <span>
#include <string>

#include "workers/native/code/lines.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::string_view blank = "?";
constexpr std::string_view partial_blank = "~";

// Each part of what is hashed begins with one of these, or else with an instruction's size, at most 32.
enum class Part : char { label = 'L', jump = 'J', reference = 'R', partial = 'P', leftover = 'U' };

bool may_refer(const Step& step) {
  return step.use || step.immediate_use || step.flow == Flow::indirect_jump;
}

class Reducer {
 public:
  Reducer(const Body& body, const Extent& extent, const Image& image, Scanner& scanner)
      : body_(body),
        extent_(extent),
        image_(image),
        scanner_(scanner),
        code_(image.bytes_from(extent.start)) {}

  Skeleton run() && {
    static_cast<Footprint&>(result_) = body_;
    result_.labels = body_.labels();
    result_.never_returns = body_.never_returns();
    parts_.reserve(3 * (body_.end - body_.start));
    // There can be millions, and growing the list would hold them twice.
    result_.references.reserve(std::ranges::count_if(body_.steps, [&](const Step& step) {
      return may_refer(step) && !(step.is_direct_jump() && body_.contains(step.use.target));
    }));
    for_each_line(
        body_, result_.labels, image_.machine, [&](std::size_t) { begin(Part::label); },
        [&](const Step& step) { add_step(step); }, [&](const Step& step) { add_pair(step); });
    // Better a false change than a hidden one.
    if (body_.steps.empty() || body_.is_irregular) add_leftovers();
    result_.digest = sha256(parts_);
    if (image_.machine == Machine::x86 && (image_.offset_table != 0 || !image_.has_fixed_addresses))
      guess_targets();
    result_.has_lost_reference = has_unfinished_address() || has_unreached_cases() ||
                                 (image_.offset_table == 0 && !result_.guessed_targets.empty());
    if (image_.has_fixed_addresses) doubt_constants();  // which are no lost references
    return std::move(result_);
  }

 private:
  void begin(Part part) { parts_ += static_cast<char>(part); }

  void add_number(std::size_t number) {
    const auto narrow = static_cast<std::uint32_t>(number);
    parts_.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  }

  // In words, since the choice of an encoding depends on the distance.
  void add_text(Part part, const Step& step, OperandNames names) {
    begin(part);
    scanner_.decoder(extent_.is_thumb).print(parts_, step, code_.substr(step.address - extent_.start), names);
    parts_ += '\n';
  }

  void add_step(const Step& step) {
    ++result_.instruction_count;
    if (const auto label =
            step.is_direct_jump() ? label_number(result_.labels, step.use.target) : std::nullopt) {
      add_text(Part::jump, step, {blank});
      add_number(*label);
    } else if (may_refer(step)) {
      const std::string_view value = step.use && step.use.is_in_operand ? blank : "";
      add_text(Part::reference, step,
               {step.holds_partial_address ? partial_blank : value,
                step.immediate_use.is_in_operand ? blank : ""});
      result_.references.push_back(step);
    } else if (step.holds_partial_address) {
      add_text(Part::partial, step, {partial_blank});
    } else {
      (parts_ += static_cast<char>(step.size)) += code_.substr(step.address - extent_.start, step.size);
    }
  }

  void add_pair(const Step& second) {
    ++result_.instruction_count;
    begin(Part::reference);
    parts_ += short_form(second, blank) + '\n';
    result_.references.push_back(second);
  }

  void add_leftovers() {
    begin(Part::leftover);
    Address from = extent_.start;
    const auto add_bytes_before = [&](Address to) {
      if (from < to) parts_ += clamp(code_, from - extent_.start, to - from);
    };
    for (const Step& step : body_.steps) {
      add_bytes_before(step.address);
      from = step.end();
    }
    add_bytes_before(extent_.limit);
  }

  // A linker writes an offset from the table in four bytes, however small it is.
  void guess_targets() {
    constexpr std::size_t shortest_with_offset = 5;
    const std::uint32_t stack = scanner_.decoder(false).convention().stack;
    for (const Step& step : body_.steps) {
      if (step.use || step.holds_partial_address || step.base == no_register ||
          step.size < shortest_with_offset || step.value_operand == Instruction::no_operand ||
          (stack >> step.base & 1) != 0)
        continue;
      const auto offset = static_cast<std::uint32_t>(step.value);
      const std::string_view bytes = code_.substr(step.address - extent_.start, step.size);
      if (offset != 0 && bytes.find({reinterpret_cast<const char*>(&offset), sizeof offset}) != bytes.npos)
        result_.guessed_targets.push_back(static_cast<std::uint32_t>(image_.offset_table + offset));
    }
  }

  void doubt_constants() {
    for (const Step& step : body_.steps) {
      if (step.immediate_operand != Instruction::no_operand && image_.is_inside_linker_table(step.immediate))
        result_.guessed_targets.push_back(step.immediate);
      if (step.effect == Effect::sum && !step.use && image_.is_inside_linker_table(step.value))
        result_.guessed_targets.push_back(step.value);
    }
  }

  // Arm forms an address in two steps, and the first may have been lost on the way to the second.
  [[nodiscard]] bool has_unfinished_address() const {
    if (image_.machine == Machine::arm) {
      return std::ranges::any_of(body_.steps, [](const Step& step) {
        return step.is_pc_relative && step.is_indexed && step.flow == Flow::next;
      });
    }
    if (image_.machine != Machine::arm64) return false;
    constexpr unsigned page_bits = 12;
    std::vector<Address> pages;
    for (const Step& step : result_.references) pages.push_back(step.use.target >> page_bits);
    sort_distinct(pages);
    return std::ranges::any_of(body_.steps, [&](const Step& step) {
      return step.effect == Effect::anchor && !std::ranges::binary_search(pages, step.value >> page_bits);
    });
  }

  // Only a declared function is swept for code that no known jump leads to.
  [[nodiscard]] bool has_unreached_cases() const {
    const auto is_blind = [](const Step& step) { return step.flow == Flow::indirect_jump && !step.use; };
    if (extent_.is_declared || std::ranges::count_if(body_.steps, is_blind) <= std::ssize(body_.tables))
      return false;
    return std::ranges::adjacent_find(body_.steps, [&](const Step& step, const Step& next) {
             return scanner_.skip_padding(step.end(), next.address, extent_.is_thumb) < next.address;
           }) != body_.steps.end();
  }

  const Body& body_;
  const Extent& extent_;
  const Image& image_;
  Scanner& scanner_;
  std::string_view code_;
  std::string parts_;
  Skeleton result_;
};

}  // namespace

std::size_t Skeleton::bytes_held() const {
  std::size_t bytes = sizeof *this + references.capacity() * sizeof(Step) + std::span(labels).size_bytes();
  for (const JumpTable& table : tables) bytes += sizeof table + std::span(table.targets).size_bytes();
  return bytes;
}

Skeleton skeleton_of(const Body& body, const Extent& extent, const Image& image, Scanner& scanner) {
  return Reducer(body, extent, image, scanner).run();
}

}  // namespace rea::native
