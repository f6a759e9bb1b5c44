#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>

#include "workers/native/code/body.h"
#include "workers/native/image.h"

namespace rea::native {

// `adrp x0, page; add x0, x0, offset`. A linker may turn it into `nop; adr` or leave it, by where
// the target happens to lie, so both are written in the short form.
inline bool is_address_pair(const Step& first, const Step& second) {
  return first.effect == Effect::anchor && first.end() == second.address && second.effect == Effect::sum &&
         second.use.is_in_operand && second.base == first.data && second.data == first.data;
}

inline std::string short_form(const Step& second, std::string_view target) {
  return ("adr x" + std::to_string(second.data) + ", ").append(target);
}

// Counted from 1.
inline std::optional<std::size_t> label_number(std::span<const Address> labels, Address address) {
  const auto found = std::ranges::lower_bound(labels, address);
  if (found == labels.end() || *found != address) return std::nullopt;
  return found - labels.begin() + 1;
}

// Goes through a function as two builds are compared, without what depends on where it lies.
// `on_label` is given the label's number, and `on_pair` the second step of an address pair.
template <class OnLabel, class OnStep, class OnPair>
void for_each_line(const Body& body, std::span<const Address> labels, Machine machine, OnLabel on_label,
                   OnStep on_step, OnPair on_pair) {
  std::size_t labels_passed = 0;
  const auto is_labelled = [&](const Step& step) {
    return labels_passed < labels.size() && labels[labels_passed] == step.address;
  };
  for (auto step = body.steps.begin(); step != body.steps.end(); ++step) {
    if (is_labelled(*step)) on_label(++labels_passed);
    const auto next = step + 1;
    if (machine == Machine::arm64 && next != body.steps.end() && !is_labelled(*next) &&
        is_address_pair(*step, *next)) {
      on_pair(*++step);
    } else if (!step->is_padding) {
      on_step(*step);
    }
  }
}

}  // namespace rea::native
