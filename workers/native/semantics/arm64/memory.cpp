// Loads, stores and atomic operations.

#include "workers/native/semantics/arm64/lifter.h"

namespace rea::native::arm64 {
namespace {

// The address in operand number `at`. Its base is moved last, by `write_back`.
Node* address_in(Lifter& x, unsigned at) {
  const Operand& memory = x[at];
  if (!memory.is_memory()) return x.address(64, x.target());
  Node* base = x.read(general(memory.number, 64));
  if (memory.index == absent) return memory.value != 0 ? x.plus(base, memory.value) : base;
  Operand index = general(memory.index, memory.width);
  index.modifier = memory.modifier;
  index.amount = memory.amount;
  return x.add(base, x.read_modified(index, 64));
}

void write_back(Lifter& x, unsigned at, Node* place) {
  const Operand base = general(x[at].number, 64);
  if (x[at].writes_back) x.write(base, place);
  if (at + 1 < x.statement.count) x.write(base, x.add(place, x.read_modified(x.last(), 64)));
}

Node* at_offset(Lifter& x, Node* place, std::size_t bits) {
  return bits == 0 ? place : x.plus(place, static_cast<std::int64_t>(bits / 8));
}

// A size of 0 is that of the register.
void load_registers(Lifter& x, unsigned count, unsigned size, Sign sign) {
  if (size == 0) size = x.width();
  Node* place = address_in(x, count);
  write_back(x, count, place);
  for (unsigned index = 0; index < count; ++index) {
    Node* value = x.builder.load(at_offset(x, place, std::size_t{index} * size), size);
    x.write(index, lanes::extend(x, value, x.width(), sign));
  }
}

void store_registers(Lifter& x, unsigned count, unsigned size) {
  if (size == 0) size = x.width();
  Node* place = address_in(x, count);
  for (unsigned index = 0; index < count; ++index) {
    Node* value = x.extract(x.read(index), size);
    x.builder.store(at_offset(x, place, std::size_t{index} * size), value);
  }
  write_back(x, count, place);
}

Operand list_member(const Operand& list, unsigned index) {
  Operand member = list;
  member.number = static_cast<std::uint8_t>((list.number + index) % 32);
  return member;
}

// ld2, ld3 and ld4 deal the elements out among their registers, while ld1 fills one after another.
bool is_interleaved(const Lifter& x) {
  return x.variant() != 0 && !x[0].is_one_lane();
}

void load_list(Lifter& x) {
  const Operand& list = x[0];
  Node* place = address_in(x, 1);
  Lanes all;
  for (unsigned index = 0; index < list.register_count; ++index)
    all.push_back(
        x.builder.load(at_offset(x, place, std::size_t{index} * list.total_width()), list.total_width()));
  for (unsigned index = 0; index < list.register_count; ++index) {
    if (!is_interleaved(x)) {
      x.write(list_member(list, index), all[index]);
      continue;
    }
    Lanes dealt;
    for (unsigned element = index; dealt.size() < list.lane_count; element += list.register_count)
      dealt.push_back(
          x.extract(all[element / list.lane_count], list.width, element % list.lane_count * list.width));
    x.write(list_member(list, index), x.pack(dealt));
  }
  write_back(x, 1, place);
}

void store_list(Lifter& x) {
  const Operand& list = x[0];
  Node* place = address_in(x, 1);
  Lanes all;
  for (unsigned index = 0; index < list.register_count; ++index)
    all.push_back(x.read(list_member(list, index)));
  for (unsigned index = 0; index < list.register_count; ++index) {
    Lanes gathered;
    for (unsigned element = index * list.lane_count; is_interleaved(x) && gathered.size() < list.lane_count;
         ++element)
      gathered.push_back(
          x.extract(all[element % all.size()], list.width, element / list.register_count * list.width));
    Node* value = is_interleaved(x) ? x.pack(gathered) : all[index];
    x.builder.store(at_offset(x, place, std::size_t{index} * list.total_width()), value);
  }
  write_back(x, 1, place);
}

void load_repeated(Lifter& x) {
  const Operand& list = x[0];
  Node* place = address_in(x, 1);
  for (unsigned index = 0; index < list.register_count; ++index) {
    Node* element = x.builder.load(at_offset(x, place, std::size_t{index} * list.width), list.width);
    x.write(list_member(list, index), x.pack(Lanes(list.lane_count, element)));
  }
  write_back(x, 1, place);
}

unsigned atomic_size(const Lifter& x, unsigned operand = 0) {
  const char letter = x.statement.mnemonic.back();
  return letter == 'b' ? 8 : letter == 'h' ? 16 : x[operand].width;
}

// The aliases that start with st have no register for what memory held.
void change_atomically(Lifter& x, Op op) {
  Node* value = x.extract(x.read(0), atomic_size(x));
  if (op == Op::atomic_and) value = x.bit_not(value);
  Node* old = x.builder.effect(op, value->width, {address_in(x, x.statement.count - 1U), value});
  if (x.statement.count == 3) x.write(1, old);
}

void compare_and_swap(Lifter& x) {
  const unsigned size = atomic_size(x);
  x.write(0, x.builder.effect(Op::atomic_compare_exchange, size,
                              {address_in(x, 2), x.extract(x.read(0), size), x.extract(x.read(1), size)}));
}

void compare_and_swap_pair(Lifter& x) {
  const auto pair = [&](unsigned first) { return x.pack(Lanes{x.read(first), x.read(first + 1)}); };
  Node* old =
      x.builder.effect(Op::atomic_compare_exchange, x.width() * 2, {address_in(x, 4), pair(0), pair(2)});
  x.write(0, x.extract(old, x.width()));
  x.write(1, x.extract(old, x.width(), x.width()));
}

// An exclusive store succeeds if memory still holds what the exclusive load found, as in QEMU.
constexpr Variable exclusive_value{first_flag + flag_count, 128};

void load_exclusively(Lifter& x, unsigned count) {
  const unsigned size = atomic_size(x);
  Node* found = x.builder.load(address_in(x, count), size * count);
  x.builder.write(exclusive_value, x.zext(found, exclusive_value.width));
  for (unsigned index = 0; index < count; ++index) x.write(index, x.extract(found, size, index * size));
}

void store_exclusively(Lifter& x, unsigned count) {
  const unsigned size = atomic_size(x, 1);
  Node* value = count == 1 ? x.extract(x.read(1), size) : x.concat(x.read(1), x.read(2));
  Node* expected = x.extract(x.builder.read(exclusive_value), value->width);
  Node* found = x.builder.effect(Op::atomic_compare_exchange, value->width,
                                 {address_in(x, count + 1), expected, value});
  x.write(0, x.zext(x.apply(Op::ne, found, expected), 32));
}

}  // namespace

// The IR keeps memory accesses in order, so those that acquire and release are ordinary ones.
void add_memory_rules(RuleSets& rules) {
  using enum Sign;
  for (Rules<Lifter>* each : {&rules.general, &rules.vector}) {
    each->add<load_registers, 1U, 0U, as_unsigned>("ld{r,ur,tr,ar,lar,apr,apur,raa,rab}");
    each->add<load_registers, 2U, 0U, as_unsigned>("ldp ldnp");
    each->add<store_registers, 1U, 0U>("st{r,ur,tr,lr,llr,lur}");
    each->add<store_registers, 2U, 0U>("stp stnp");
  }
  Rules<Lifter>& integers = rules.general;
  integers.add<load_registers, 1U, 8U, as_unsigned>("ld{r,ur,tr,ar,lar,apr,apur}b");
  integers.add<load_registers, 1U, 16U, as_unsigned>("ld{r,ur,tr,ar,lar,apr,apur}h");
  integers.add<load_registers, 1U, 8U, as_signed>("ld{r,ur,tr,apur}sb");
  integers.add<load_registers, 1U, 16U, as_signed>("ld{r,ur,tr,apur}sh");
  integers.add<load_registers, 1U, 32U, as_signed>("ld{r,ur,tr,apur}sw");
  integers.add<load_registers, 2U, 32U, as_signed>("ldpsw");
  integers.add<store_registers, 1U, 8U>("st{r,ur,tr,lr,llr,lur}b");
  integers.add<store_registers, 1U, 16U>("st{r,ur,tr,lr,llr,lur}h");
  integers.add<change_atomically, Op::atomic_exchange>("swp{,a,l,al}{,b,h}");
  integers.add<change_atomically, Op::atomic_add>("{ld,st}add{,a,l,al}{,b,h}");
  integers.add<change_atomically, Op::atomic_and>("{ld,st}clr{,a,l,al}{,b,h}");
  integers.add<change_atomically, Op::atomic_or>("{ld,st}set{,a,l,al}{,b,h}");
  integers.add<change_atomically, Op::atomic_xor>("{ld,st}eor{,a,l,al}{,b,h}");
  integers.add<compare_and_swap>("cas{,a,l,al}{,b,h}");
  integers.add<compare_and_swap_pair>("casp{,a,l,al}");
  integers.add<load_exclusively, 1U>("ld{x,ax}r{,b,h}");
  integers.add<load_exclusively, 2U>("ld{x,ax}p");
  integers.add<store_exclusively, 1U>("st{x,lx}r{,b,h}");
  integers.add<store_exclusively, 2U>("st{x,lx}p");
  rules.vector.add<load_list>("ld{1,2,3,4}");
  rules.vector.add<store_list>("st{1,2,3,4}");
  rules.vector.add<load_repeated>("ld{1,2,3,4}r");
}

}  // namespace rea::native::arm64
