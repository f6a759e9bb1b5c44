#pragma once

#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "workers/native/languages/registers.h"
#include "workers/native/program.h"

namespace rea::native {

struct Selector {
  Address address = 0;  // of its text
  std::string_view text;

  explicit operator bool() const { return !text.empty(); }
};

// A program's Objective-C messages: which calls send one, and which methods answer to each selector.
class Messages {
 public:
  Messages() = default;
  // Its code and names must be known.
  explicit Messages(const Program& program);

  [[nodiscard]] bool is_empty() const { return senders_.empty(); }

  // For a function that only loads a selector and jumps to objc_msgSend.
  [[nodiscard]] Selector selector_of_stub(Address stub) const;
  // For a call or jump to such a stub, or to objc_msgSend and its kin.
  [[nodiscard]] Selector selector_sent_by(const Step& step, const Registers& before,
                                          const Image& image) const;

  // The program's own, ascending.
  [[nodiscard]] std::span<const Address> methods_for(std::string_view selector) const;
  [[nodiscard]] bool is_method(Address function) const;

  [[nodiscard]] std::vector<InferredName> stub_names() const;
  // From each call of a stub to the text of its selector.
  [[nodiscard]] std::vector<Edge> implied_edges(const Program& program) const;

 private:
  void find_stubs(const Program& program);

  std::map<Address, std::size_t> senders_;  // stubs and slots, and which of their arguments is the selector
  std::map<Address, Selector> stubs_;
  std::map<std::string_view, std::vector<Address>> methods_;
  std::vector<Address> all_methods_;
};

}  // namespace rea::native
