#pragma once

#include <array>
#include <functional>
#include <span>

#include "workers/native/code/body.h"
#include "workers/native/image.h"
#include "workers/native/machine/decoder.h"

namespace rea::native {

// What a register holds, as far as that shows the arguments and the target of a call.
struct Held {
  enum class Kind : std::uint8_t {
    unknown,
    number,
    address,
    loaded,      // the word at the address `number`
    receiver,    // the function's first argument
    first_word,  // of some object: its virtual table, if it has one
    slot,        // the word at the offset `number` from a first_word
  };

  Kind kind = Kind::unknown;
  bool is_of_receiver = false;  // for the last two: the object is the function's first argument
  std::uint64_t number = 0;

  bool operator==(const Held&) const = default;
};

class Registers {
 public:
  [[nodiscard]] Held operator[](Register which) const { return which < held_.size() ? held_[which] : Held{}; }
  void set(Register which, Held value) {
    if (which < held_.size()) held_[which] = value;
  }

  // What `step` loads or computes; for an indirect call or jump, its target.
  [[nodiscard]] Held result_of(const Step& step, const Image& image) const;
  void run(const Step& step, const Image& image, Convention convention);
  // Forgets what `other` does not bear out. True if there was any such thing.
  bool meet(const Registers& other);

 private:
  std::array<Held, 32> held_{};
};

// In order, under the platform's C convention. None on 32-bit x86.
std::span<const Register> argument_registers(const Image& image);

// Visits each step in order, with what the registers hold before it on every known path.
void follow_registers(const Body& body, const Image& image, Convention convention,
                      const std::function<void(const Step&, const Registers&)>& visit);

}  // namespace rea::native
