#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "workers/native/code/body.h"
#include "workers/native/image.h"
#include "workers/native/machine/decoder.h"

namespace rea::native {

// What is known of a register.
struct Value {
  enum class Kind : std::uint8_t {
    unknown,
    constant,  // `number`, written by the step `origin`
    anchor,    // `number` is a page or a base from which addresses are reached
    address,   // `number`
    loaded,    // the word at `number`
    bounded,   // below `count`
    entry,     // `base` + (one of the `count` entries at `number` << `shift`); a count of 0 is unknown
  };

  Kind kind = Kind::unknown;
  std::uint8_t width = 0;
  std::uint8_t shift = 0;
  bool is_signed = false;
  std::uint32_t count = 0;
  std::uint32_t origin = 0;
  Address number = 0;
  Address base = 0;

  [[nodiscard]] bool locates() const { return kind == Kind::anchor || kind == Kind::address; }
};

// Follows addresses through registers along one path of a function, to complete the pairs in which
// code builds them (adrp and add, a base and an offset) and to find jump tables.
class ValueFlow {
 public:
  // The registers at a branch, to be taken up later.
  struct Snapshot {
    std::uint64_t known = 0;
    std::size_t first_value = 0;
    std::int32_t stack_depth = Step::no_depth;
  };

  explicit ValueFlow(const Image& image) : image_(image) {}

  // Where the stack pointer moves, slots that are reached through it can be told apart only by its depth.
  enum class Depth : std::uint8_t { follow, ignore };

  void begin_function(Convention convention, bool is_stub, Depth depth);
  // Whether an anchor was taken back by a depth that the finished `body` does not bear out.
  [[nodiscard]] bool may_have_mistaken_slot(const Body& body) const;

  // Runs the last of `steps` and fills in its uses. Returns where an indirect jump goes.
  Value apply(std::vector<Step>& steps);

  // The state on the taken side of `branch`; the current one becomes that of the other side.
  Snapshot fork(const Step& branch);
  Snapshot save();
  void restore(Snapshot snapshot);
  // For code that only the unwinder reaches: the anchors last seen in preserved registers.
  void restore_preserved_anchors();

 private:
  // After the registers come stack slots that hold anchors, then "the memory just compared".
  static constexpr unsigned first_spill = 32;
  static constexpr unsigned compared_memory = 63;

  struct Spill {
    Register base;
    std::uint64_t offset;
    bool operator==(const Spill&) const = default;
  };
  struct Comparison {
    unsigned subject;
    std::uint64_t limit;
  };

  [[nodiscard]] Value get(unsigned slot) const;
  void set(unsigned slot, const Value& value);
  [[nodiscard]] bool is_program_address(Address address) const;
  [[nodiscard]] Address wrap(Address address) const;

  Value evaluate(std::vector<Step>& steps);
  Use locate(std::vector<Step>& steps);
  Value add(std::vector<Step>& steps);
  Value access(std::vector<Step>& steps);
  bool move_through_stack(const Step& step);
  void move_stack_pointer(const Step& step);
  void overwrite(Spill start, std::uint64_t size);
  void bound_compared(std::uint64_t extra);

  const Image& image_;
  Convention convention_;
  std::uint64_t known_ = 0;
  std::int32_t stack_depth_ = Step::no_depth;
  bool has_relied_on_depth_ = false;
  bool has_lost_depth_ = false;
  std::array<Value, 64> values_;
  std::array<Address, first_spill> last_anchors_{};
  std::optional<Comparison> comparison_;
  std::vector<Spill> spills_;
  std::vector<Value> saved_;
};

}  // namespace rea::native
