#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workers/native/referents.h"

namespace rea::native {

// Writes a function's instructions with no address in them, so that code that merely moved reads
// the same. An operand becomes a label, a name, a string, the constant that it loads, or else
// `fn#2` or `data#1`: the second unnamed function, the first unnamed datum, that this one uses.
class AssemblyWriter {
 public:
  enum class Purpose : std::uint8_t {
    reading,
    diffing,  // without the numbers of unnamed things, which one insertion would all change
    hashing,  // whole strings, and only the names that stripping keeps
  };

  AssemblyWriter(Referents& referents, const Function& function, Purpose purpose, std::size_t member = 0);

  [[nodiscard]] const Body& body() const { return body_; }

  // Ask for each step once, in order.
  std::string text(const Step& step);
  // The addresses that text() left out, for a reader who wants to go there.
  [[nodiscard]] std::string note(const Step& step) const;

  // Labels and instructions, without padding.
  std::vector<std::string> lines();

  // What lines() says, for hashing: an instruction that holds no address stays in its own bytes.
  struct Fingerprint {
    std::string bytes;
    std::uint32_t instruction_count = 0;
  };
  Fingerprint fingerprint();

 private:
  template <class OnLabel, class OnStep, class OnPair>
  void visit(OnLabel on_label, OnStep on_step, OnPair on_pair);

  using Numbers = boost::unordered_flat_map<Address, std::size_t>;

  // Each appends to `out`. Those that return false have had nothing to add.
  void write_step(std::string& out, const Step& step);
  void write_operand(std::string& out, const Step& step, const Use& use);
  bool write_loaded_constant(std::string& out, const Step& step, const Use& use) const;
  void write_target(std::string& out, Address target);
  bool write_label(std::string& out, Address target) const;
  void write_string(std::string& out, std::string_view text) const;
  void write_unnamed(std::string& out, std::string_view kind, Numbers& seen, Address target) const;

  Referents& referents_;
  const Program& program_;
  Purpose purpose_;
  const Body& body_;
  std::string_view code_;
  Decoder* decoder_ = nullptr;
  std::vector<Address> labels_;
  Numbers functions_;
  Numbers data_;
  // Kept from step to step for their memory.
  std::string value_;
  std::string immediate_;
};

}  // namespace rea::native
