#include "workers/native/code/discovery.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "workers/native/sorted.h"

namespace rea::native {
namespace {

constexpr std::size_t edges_reserved = 1 << 15;
constexpr std::size_t most_skeleton_bytes = 64 << 20;

bool never_returns(std::string_view import) {
  static constexpr std::array<std::string_view, 19> names{
      "abort",          "exit",        "Exit",          "stack_chk_fail", "assert_fail", "assert_rtn",
      "cxa_throw",      "cxa_rethrow", "Unwind_Resume", "longjmp",        "siglongjmp",  "longjmp_chk",
      "pthread_exit",   "err",         "errx",          "ExitProcess",    "ExitThread",  "CxxThrowException",
      "libc_start_main"};
  import.remove_prefix(std::min(import.find_first_not_of('_'), import.size()));
  return std::find(names.begin(), names.end(), import) != names.end();
}

struct Jump {
  Address target;
  Address from;  // the start of the function that it leaves

  auto operator<=>(const Jump&) const = default;
};

// What one thread has found.
struct Findings {
  std::vector<Edge> edges;
  std::vector<Address> called;
  std::vector<Jump> jumps;  // a tail call, or a way between the hot and cold parts of a function
  std::vector<Address> dead_ends;
  std::vector<Address> taken;  // its address is taken: a function, or data kept among code
  std::vector<Address> read;   // among code, yet certainly data
  std::vector<Function> guessed;
  std::vector<std::shared_ptr<const Skeleton>> skeletons;
};

class Discovery {
 public:
  Discovery(const Image& image, const ScannerPool& scanners, Skeletons skeletons,
            std::atomic<std::uint64_t>& bytes_scanned)
      : image_(image),
        scanners_(scanners),
        skeletons_(skeletons),
        bytes_scanned_(bytes_scanned),
        findings_(scanners.size()) {}

  CodeMap run() {
    // Growing by copies would touch twice the memory.
    findings_[0].edges.reserve(edges_reserved);
    for (const Pointer& pointer : image_.pointers) note_pointer(pointer);
    find_stubs();
    add_hints();
    if (image_.machine != Machine::other) find_undeclared();
    return finish();
  }

 private:
  [[nodiscard]] Surroundings surroundings() const { return {.dead_ends = map_.dead_ends}; }

  // From the strongest sign of a function to the weakest, since the weaker ones also mark the
  // cases of a switch and other places inside a function that has not been found yet.
  void find_undeclared() {
    constexpr int most_rounds = 16;
    scan_until_settled();
    for (int round = 0; round < most_rounds; ++round) {
      const std::size_t known = functions_.size();
      const bool has_learned = learn_dead_ends();
      note_data();
      for (const auto find :
           {&Discovery::fill_gaps, &Discovery::add_taken_addresses, &Discovery::add_jump_targets}) {
        (this->*find)();
        scan_until_settled();
      }
      if (!has_learned && functions_.size() == known) return;
    }
  }

  // A function of unknown extent may have run on after a call that is now known not to return.
  bool learn_dead_ends() {
    std::vector<Address> learned = gather(&Findings::dead_ends);
    std::erase_if(learned, [&](Address start) { return std::ranges::binary_search(map_.dead_ends, start); });
    if (learned.empty()) return false;
    sort_distinct(learned);
    map_.dead_ends.insert(map_.dead_ends.end(), learned.begin(), learned.end());
    sort_distinct(map_.dead_ends);

    const auto calls_one = [&](const Step& step) {
      return step.is_call() && std::ranges::binary_search(learned, step.use.target);
    };
    for (Findings& found : findings_)
      std::erase_if(found.skeletons,
                    [&](const auto& kept) { return std::ranges::any_of(kept->references, calls_one); });
    for (auto& [start, function] : functions_) {
      if (!function.is_declared) unscanned_.push_back(&function);
    }
    scan_until_settled();
    return true;
  }

  void note_data() {
    for (const Address address : gather(&Findings::read)) data_.push_back(address);
    sort_distinct(data_);
  }

  template <class Element>
  std::vector<Element> gather(std::vector<Element> Findings::* list) {
    std::vector<Element> all = std::exchange(findings_.front().*list, {});
    for (Findings& found : findings_) {
      std::vector<Element> part = std::exchange(found.*list, {});
      all.insert(all.end(), std::make_move_iterator(part.begin()), std::make_move_iterator(part.end()));
    }
    return all;
  }

  void note_pointer(const Pointer& pointer) {
    if (pointer.is_import()) {
      const analysis::Import& import = image_.outline.linkage.imports[pointer.import];
      if (import.slot != pointer.at)
        findings_[0].edges.push_back({*import.slot, pointer.at, ReferenceKind::pointer});
      if (never_returns(import.name)) map_.dead_ends.push_back(pointer.at);
      return;
    }
    const Section* home = image_.section_at(pointer.target);
    if (home == nullptr) return;
    const Address target = home->holds_code() ? image_.code_address(pointer.target) : pointer.target;
    findings_[0].edges.push_back({target, pointer.at, ReferenceKind::pointer});
    if (home->role == Section::Role::code) findings_[0].taken.push_back(pointer.target);
  }

  void find_stubs() {
    constexpr std::uint64_t longest_stub = 32;
    if (image_.machine == Machine::other) return;
    Scanner& scanner = scanners_.scanner();
    for (const Section& section : image_.sections) {
      if (section.role != Section::Role::stubs || !section.is_loaded) continue;
      const Address end = section.address + section.bytes.size();
      for (Address start = section.address; start < end;) {
        // Apple's linker puts nothing between stubs, and may begin each with a nop.
        if (image_.format != Format::macho) start = scanner.skip_padding(start, end, false);
        Function stub{{.start = start, .limit = std::min(start + longest_stub, end), .is_declared = false}};
        const Body& body = scanner.scan(stub, {});
        // Only up to its first jump: a lazy entry goes on to the code that binds it.
        const auto last = std::find_if(body.steps.begin(), body.steps.end(),
                                       [](const Step& step) { return !step.falls_through(); });
        start = last != body.steps.end() ? last->end() : std::max(body.end, start + 1);
        const auto slot = body.forwarding_slot();
        if (!slot) continue;
        stub.end = stub.limit = body.end;
        stub.slot = *slot;
        stub.is_declared = true;
        functions_[stub.start] = stub;
        record(body, body.steps, findings_[0]);
        if (never_returns_through(*slot)) map_.dead_ends.push_back(stub.start);
      }
    }
    sort_distinct(map_.dead_ends);
  }

  [[nodiscard]] bool never_returns_through(Address slot) const {
    const Pointer* pointer = image_.pointer_at(slot);
    return pointer != nullptr && pointer->is_import() &&
           never_returns(image_.outline.linkage.imports[pointer->import].name);
  }

  [[nodiscard]] bool may_start_function(Address start) const {
    return image_.is_code(start) && image_.section_at(start)->role == Section::Role::code;
  }

  [[nodiscard]] const Function* function_holding(Address address) const {
    const auto after = functions_.upper_bound(address);
    if (after == functions_.begin()) return nullptr;
    const Function& function = std::prev(after)->second;
    const Address end = function.is_declared ? function.limit : function.end;
    return address == function.start || address < end ? &function : nullptr;
  }

  [[nodiscard]] Address room_after(Address start) const {
    const auto next = functions_.upper_bound(start);
    return std::min(image_.section_at(start)->end(), next != functions_.end() ? next->first : ~Address{0});
  }

  // `entry` may carry the Thumb bit.
  [[nodiscard]] Function function_at(Address entry) const {
    const Address start = image_.code_address(entry);
    return {{.start = start, .limit = room_after(start), .is_thumb = is_thumb_code(image_, entry)}, start};
  }

  void add_hints() {
    std::vector<FunctionHint> hints = image_.function_hints;
    // Thumb before Arm, since some hints leave the bit out; then the longest.
    std::sort(hints.begin(), hints.end(), [](const FunctionHint& left, const FunctionHint& right) {
      return std::pair(left.start, left.end) > std::pair(right.start, right.end);
    });
    for (const FunctionHint& hint : hints) {
      const Address start = image_.code_address(hint.start);
      if (!may_start_function(start)) continue;
      const auto [entry, is_new] = functions_.try_emplace(start, function_at(hint.start));
      Function& function = entry->second;
      if (is_new) unscanned_.push_back(&function);
      if (function.is_declared || hint.end <= start) continue;
      function.is_declared = true;
      function.end = function.limit = std::min(function.limit, hint.end);
    }
  }

  // A function of unknown extent that ran over the new one is scanned again.
  void add_function(const Function& function) {
    const auto [entry, is_new] = functions_.try_emplace(function.start, function);
    if (!is_new) return;
    unscanned_.push_back(&entry->second);
    if (entry == functions_.begin()) return;
    Function& previous = std::prev(entry)->second;
    previous.limit = std::min(previous.limit, function.start);
    if (previous.end <= function.start) return;
    previous.end = previous.start;
    unscanned_.push_back(&previous);
  }

  void scan_until_settled() {
    while (!unscanned_.empty()) {
      std::vector<Function*> batch = std::exchange(unscanned_, {});
      std::sort(batch.begin(), batch.end(),
                [](auto* left, auto* right) { return left->start < right->start; });
      batch.erase(std::unique(batch.begin(), batch.end()), batch.end());
      scanners_.share(batch.size(),
                      [&](std::size_t index, std::size_t thread) { scan(*batch[index], thread); });

      std::vector<Address> called = gather(&Findings::called);
      sort_distinct(called);
      for (const Address entry : called) {
        const Address start = image_.code_address(entry);
        const Function* holder = function_holding(start);
        if ((holder == nullptr || !holder->is_declared) && may_start_function(start))
          add_function(function_at(entry));
      }
    }
  }

  void scan(Function& function, std::size_t thread) {
    Scanner& scanner = scanners_.scanner(thread);
    Findings& found = findings_[thread];
    // Where a function of unknown extent ends depends on what is found later.
    if (skeletons_ == Skeletons::keep && function.is_declared && skeleton_bytes_ < most_skeleton_bytes) {
      const Skeleton& kept = *found.skeletons.emplace_back(std::make_shared<const Skeleton>(
          skeleton_of(scanner.scan(function, surroundings()), function, image_, scanner)));
      skeleton_bytes_ += kept.bytes_held();
      return settle(function, kept, kept.references, kept.never_returns, found);
    }
    const Body& body = scanner.scan(function, surroundings());
    // Outside the sections kept for stubs, as in PE, a bare jump to an import is one.
    const auto slot = body.forwarding_slot();
    const Pointer* pointer = slot ? image_.pointer_at(*slot) : nullptr;
    if (pointer != nullptr && !function.is_declared && is_bare(body) && pointer->is_import())
      function.slot = *slot;
    const bool is_dead_end = function.is_stub() ? never_returns_through(function.slot) : body.never_returns();
    settle(function, body, body.steps, is_dead_end, found);
  }

  // Whether it has no more instructions than a jump through a slot takes.
  [[nodiscard]] bool is_bare(const Body& body) const {
    const std::string_view code = image_.bytes_from(body.start);
    const bool has_landing_pad =
        code.starts_with("\xf3\x0f\x1e") || code.starts_with("\x5f\x24\x03\xd5");  // endbr, bti
    const std::size_t steps = body.steps.size() - (has_landing_pad ? 1 : 0);
    if (image_.machine == Machine::arm) return steps <= (image_.has_section_table ? 1U : 3U);
    return steps <= (image_.machine == Machine::arm64 ? 4U : 1U);
  }

  void settle(Function& function, const Footprint& scanned, std::span<const Step> steps, bool is_dead_end,
              Findings& found) const {
    function.end = std::max(scanned.end, function.start + 1);
    record(scanned, steps, found);
    // On 32-bit Arm a conditional return looks like any other instruction.
    if (is_dead_end && image_.machine != Machine::arm) found.dead_ends.push_back(scanned.start);
    bytes_scanned_ += scanned.end - scanned.start;
  }

  void record(const Footprint& body, std::span<const Step> steps, Findings& found) const {
    for (const Step& step : steps) {
      if (!step.use && !step.immediate_use) continue;
      if (step.is_direct()) {
        const bool is_local =
            step.flow == Flow::call ? step.use.target == step.end() : body.contains(step.use.target);
        if (is_local) continue;
        if (step.flow != Flow::call) {
          found.jumps.push_back({step.value, body.start});
        } else if (!functions_.contains(step.use.target)) {
          found.called.push_back(step.value);
        }
      }
      add_edges(image_, step, found.edges);
      for (const Use& use : {step.use, step.immediate_use}) {
        if (step.is_direct() || !use || body.contains(use.target) || !image_.is_code(use.target)) continue;
        (use.kind == ReferenceKind::address && !step.is_indexed ? found.taken : found.read)
            .push_back(use.target);
      }
    }
    for (const JumpTable& table : body.tables) {
      for (const Address target : table.targets) {
        if (body.contains(target)) continue;
        found.edges.push_back({target, table.jump, ReferenceKind::jump});
        found.jumps.push_back({target, body.start});
      }
    }
  }

  // Its end, if the bytes read as a whole, ordinary function.
  std::optional<Address> try_as_function(const Function& candidate, std::size_t thread) const {
    if (std::binary_search(data_.begin(), data_.end(), candidate.start)) return std::nullopt;
    const Body& body = scanners_.scanner(thread).scan(candidate, surroundings());
    const auto is_odd = [&](const Step& step) {
      return step.is_unlikely || (step.is_direct() && !image_.is_code(step.use.target));
    };
    if (body.is_irregular || body.steps.empty() || body.steps.front().flow == Flow::trap ||
        std::any_of(body.steps.begin(), body.steps.end(), is_odd)) {
      return std::nullopt;
    }
    return body.end;
  }

  void add_jump_targets() {
    constexpr Address function_alignment = 16;
    std::vector<Jump> jumps = gather(&Findings::jumps);
    sort_distinct(jumps);
    const auto jumps_to = [&](const Function& source, Address target) {
      return std::binary_search(jumps.begin(), jumps.end(), Jump{target, source.start});
    };
    for (const auto& [entry, from] : jumps) {
      const Address start = image_.code_address(entry);
      const Function* holder = function_holding(start);
      // Within another function, a jump marks a start only if it is aligned like one, and is not
      // a cold part's way back into the function that jumped to it.
      const bool is_start = holder == nullptr || (!holder->is_declared && start % function_alignment == 0 &&
                                                  holder->start != from && !jumps_to(*holder, from));
      if (is_start && may_start_function(start)) add_function(function_at(entry));
    }
  }

  void add_taken_addresses() {
    std::vector<Address> taken = gather(&Findings::taken);
    sort_distinct(taken);
    Address covered_to = 0;  // the labels of a function just found are not more functions
    for (const Address entry : taken) {
      const Address start = image_.code_address(entry);
      if (start < covered_to || !may_start_function(start) || function_holding(start) != nullptr) continue;
      const Function candidate = function_at(entry);
      if (const auto end = try_as_function(candidate, 0)) {
        add_function(candidate);
        covered_to = *end;
      }
    }
  }

  // Functions that nothing refers to, or only through means that were not understood.
  void fill_gaps() {
    if (!image_.has_section_table) return;  // or headers and constants would be read as code
    std::vector<std::pair<Address, Address>> gaps;
    for (const Section& section : image_.sections) {
      if (section.role != Section::Role::code || !section.is_loaded) continue;
      const Address end = section.address + section.bytes.size();
      Address start = section.address;
      for (auto next = functions_.lower_bound(start); next != functions_.end() && next->first < end; ++next) {
        if (start < next->first) gaps.emplace_back(start, next->first);
        start = next->second.is_declared ? next->second.limit : next->second.end;
      }
      if (start < end) gaps.emplace_back(start, end);
    }
    scanners_.share(gaps.size(), [&](std::size_t index, std::size_t thread) {
      auto [start, end] = gaps[index];
      while ((start = scanners_.scanner(thread).skip_padding(start, end, image_.machine == Machine::arm)) <
             end) {
        const Function candidate = function_at(start);
        const auto candidate_end = try_as_function(candidate, thread);
        if (!candidate_end) return;
        findings_[thread].guessed.push_back(candidate);
        start = *candidate_end;
      }
    });
    for (Function& function : gather(&Findings::guessed)) {
      function.limit = room_after(function.start);
      add_function(function);
    }
  }

  CodeMap finish() {
    for (const auto& [start, function] : functions_) map_.functions.push_back(function);
    map_.edges = gather(&Findings::edges);
    sort_distinct(map_.edges);
    map_.skeletons = gather(&Findings::skeletons);
    std::ranges::sort(map_.skeletons, {}, &Skeleton::start);
    return std::move(map_);
  }

  const Image& image_;
  const ScannerPool& scanners_;
  Skeletons skeletons_;
  std::atomic<std::uint64_t>& bytes_scanned_;
  std::atomic<std::size_t> skeleton_bytes_ = 0;
  std::vector<Findings> findings_;
  std::map<Address, Function> functions_;
  std::vector<Function*> unscanned_;
  std::vector<Address> data_;
  CodeMap map_;
};

}  // namespace

CodeMap discover_code(const Image& image, const ScannerPool& scanners, Skeletons skeletons,
                      std::atomic<std::uint64_t>& bytes_scanned) {
  return Discovery(image, scanners, skeletons, bytes_scanned).run();
}

}  // namespace rea::native
