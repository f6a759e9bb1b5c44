#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "workers/native/program.h"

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

  AssemblyWriter(const Program& program, const Function& function, Purpose purpose, std::size_t member = 0);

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

  [[nodiscard]] std::optional<std::string> label(Address target) const;
  [[nodiscard]] std::string quoted(std::string_view text) const;
  [[nodiscard]] std::optional<std::string> loaded_constant(const Step& step, const Use& use) const;
  std::string operand(const Step& step, const Use& use);
  std::string describe(Address target);
  std::string unnamed(std::map<Address, std::size_t>& seen, std::string_view kind, Address target) const;

  const Program& program_;
  Purpose purpose_;
  const Body& body_;
  Decoder* decoder_ = nullptr;
  std::vector<Address> labels_;
  std::map<Address, std::size_t> functions_;
  std::map<Address, std::size_t> data_;
};

}  // namespace rea::native
