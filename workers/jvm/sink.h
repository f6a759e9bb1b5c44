#pragma once

#include <cstdint>
#include <string_view>

#include "workers/jvm/byte_reader.h"
#include "workers/jvm/classes.h"

namespace rea::jvm {

// Takes what a file says, piece by piece, to print it, compare it or gather its strings and references.
class Sink {
 public:
  Sink(const ClassSource& source, Budget& budget) : source_(source), budget_(budget) {}
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;
  virtual ~Sink() = default;

  // Our own words and numbers.
  virtual void word(std::string_view /*text*/) {}
  // The rest are the file's.
  virtual void name(std::string_view /*name*/) {}
  virtual void string(std::string_view /*text*/) {}
  virtual void type(std::string_view /*class_name*/) {}
  virtual void descriptor(std::string_view /*descriptor*/) {}
  virtual void signature(std::string_view /*generic*/) {}
  virtual void member(const Constant& /*member*/) {}
  virtual void bytes(std::string_view /*opaque*/) {}
  // Until the next, or the end of the sink's statement, strings are that annotation's.
  virtual void annotation(std::string_view descriptor);

  void number(std::int64_t value);
  // With the bootstrap of a call site or a dynamic constant.
  void constant(const Constant& constant, unsigned depth = 0);
  void spend(std::uint64_t steps) { budget_.spend(steps); }

 private:
  const ClassSource& source_;
  Budget& budget_;
};

// For values that hold values.
void check_depth(unsigned depth);

}  // namespace rea::jvm
