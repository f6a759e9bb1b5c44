#include "workers/native/summary.h"

#include <algorithm>
#include <boost/unordered/unordered_flat_set.hpp>

#include "workers/native/data_usage.h"
#include "workers/native/languages/languages.h"
#include "workers/native/operands.h"
#include "workers/native/sorted.h"

namespace rea::native {
namespace {

bool overlaps(const NoiseRange& range, const Section& section) {
  return range.file_offset < section.file_offset + section.bytes.size() &&
         section.file_offset < range.file_offset + range.size;
}

// The file says where its noise is, and must not be able to hide a real change there.
std::vector<NoiseRange> credible_noise(const Image& image) {
  constexpr std::uint64_t longest_identifier = 64;
  constexpr std::uint64_t longest_path = 512;
  std::vector<NoiseRange> ranges = image.outline.noise;
  std::erase_if(ranges, [&](const NoiseRange& range) {
    if (clamp(image.file, range.file_offset, range.size).size() != range.size || range.size == 0) return true;
    const bool is_signature = range.kind == "signature";
    if (!is_signature && range.size > (range.kind == "debug_link" ? longest_path : longest_identifier))
      return true;
    if (is_signature && range.size > 8 && range.file_offset + range.size != image.file.size()) return true;
    return std::any_of(image.sections.begin(), image.sections.end(), [&](const Section& section) {
      return (is_signature || (section.holds_code() && image.has_section_table)) && overlaps(range, section);
    });
  });
  std::sort(ranges.begin(), ranges.end(), [](const NoiseRange& left, const NoiseRange& right) {
    return left.file_offset < right.file_offset;
  });
  return ranges;
}

void hash_without_noise(Sha256& hasher, std::string_view bytes, std::uint64_t file_offset,
                        const std::vector<NoiseRange>& noise) {
  std::uint64_t position = 0;
  for (const NoiseRange& range : noise) {
    if (range.file_offset + range.size <= file_offset + position) continue;
    const std::uint64_t start = std::max(range.file_offset, file_offset + position) - file_offset;
    if (start >= bytes.size()) break;
    const std::uint64_t end =
        std::min<std::uint64_t>(range.file_offset + range.size - file_offset, bytes.size());
    hasher.update(bytes.substr(position, start - position));
    hasher.update(std::string(end - start, '\0'));
    position = end;
  }
  hasher.update(bytes.substr(position));
}

// Keeps the first of each, in order.
template <class Element>
class FirstUses {
 public:
  explicit FirstUses(std::vector<Element>& list) : list_(list) {}

  void add(const Element& element) {
    if (seen_.insert(element).second) list_.push_back(element);
  }

 private:
  std::vector<Element>& list_;
  boost::unordered_flat_set<Element> seen_;
};

// Takes a function's references one by one, and fills in what its skeleton leaves blank.
class Summarizer {
 public:
  Summarizer(Referents& referents, const Skeleton& skeleton, FunctionSummary& summary)
      : referents_(referents),
        skeleton_(skeleton),
        summary_(summary),
        namer_(referents, skeleton, skeleton.labels, OperandNamer::Purpose::hashing) {}

  void run() && {
    for (const Step& step : skeleton_.references) {
      add_names(namer_.name(step));
      if (step.is_direct() && skeleton_.contains(step.use.target)) continue;
      if (step.use) add_use(step, step.use);
      if (step.immediate_use) add_use(step, step.immediate_use);
    }
    const Program& program = referents_.program();
    for (const Edge& edge :
         all_within(program.languages().implied_edges, skeleton_.start, skeleton_.end, &Edge::source)) {
      if (const Literal* string = program.string_at(edge.target)) strings_.add(string->text);
    }
    summary_.instruction_count = skeleton_.instruction_count;
    summary_.hash = sha256(hashed_);
  }

 private:
  void add_names(const OperandNamer::Naming& naming) {
    // With their lengths, so that no string or name can pass for further ones.
    const auto& [value, immediate, reached] = naming;
    const auto length = [](const std::string& name) { return static_cast<std::uint32_t>(name.size()); };
    const std::array lengths{length(value), length(immediate), length(reached)};
    hashed_.append(reinterpret_cast<const char*>(lengths.data()), sizeof lengths);
    hashed_.append(value).append(immediate).append(reached);
  }

  void add_use(const Step& step, const Use& use) {
    const Program& program = referents_.program();
    const Pointer* pointer = step.is_indexed ? nullptr : pointer_behind(program.image(), use);
    const Referent& used =
        referents_.at(pointer != nullptr && !pointer->is_import() ? pointer->target : use.target);
    if (const analysis::Import* import = used.import) {
      imports_.add(program.import_name(*import));
      return;
    }
    if (skeleton_.contains(used.address) || used.section == nullptr) return;
    if (used.section->role == Section::Role::externs) {
      if (used.name != nullptr) imports_.add(used.name->linked);
      return;
    }
    if (used.function != nullptr) {
      callees_.add(used.function->start);
    } else if (skeleton_.has_table_at(used.address)) {
      return;
    } else if (used.string != nullptr) {
      strings_.add(used.string->text);
    }
    if (used.function == nullptr && used.section->holds_variables()) variables_.add(used.address);
  }

  Referents& referents_;
  const Skeleton& skeleton_;
  FunctionSummary& summary_;
  OperandNamer namer_;
  std::string hashed_ = skeleton_.digest.hex();
  FirstUses<Address> callees_{summary_.callees};
  FirstUses<std::string_view> imports_{summary_.imports};
  FirstUses<std::string_view> strings_{summary_.strings};
  FirstUses<Address> variables_{summary_.variables};
};

FunctionSummary summarize(Referents& referents, DataReader& data, const Function& function,
                          std::size_t thread) {
  const Program& program = referents.program();
  FunctionSummary summary{.address = function.start};
  const bool is_named = program.names().original(function.start) != nullptr;
  (is_named ? summary.name : summary.inferred_name) = program.names().at(function.start);
  const std::shared_ptr<const Skeleton> skeleton = program.skeleton(function, thread);
  Summarizer(referents, *skeleton, summary).run();
  DataUsage usage = data.usage_of(*skeleton);
  summary.data = usage.digests;
  summary.pointees = std::move(usage.pointees);
  // A browser's two builds have over a million functions, and these lists are half of what each costs.
  for (auto* addresses : {&summary.callees, &summary.variables, &summary.pointees})
    addresses->shrink_to_fit();
  for (auto* texts : {&summary.imports, &summary.strings}) texts->shrink_to_fit();
  return summary;
}

}  // namespace

BinarySummary outline_of(const Program& program) {
  const Image& image = program.image();
  BinarySummary outline = image.outline;
  outline.linkage = program.declared_linkage();
  outline.noise = credible_noise(image);

  Sha256 hasher;
  // Sections that share bytes could make this quadratic.
  std::uint64_t bytes_left = 4 * image.file.size();
  for (const Section& section : image.sections) {
    if (image.is_object && section.file_offset >= image.file.size()) continue;  // made up
    if (section.bytes.size() > bytes_left) {
      outline.limitations.emplace_back("Sections overlap in the file; some were left out.");
      break;
    }
    bytes_left -= section.bytes.size();
    hash_without_noise(hasher, section.bytes, section.file_offset, outline.noise);
    const bool is_variable = section.is_loaded && section.holds_variables();
    outline.sections.push_back(
        {section.name, is_variable ? section.address : 0, is_variable ? section.end() : 0, hasher.finish()});
  }
  return outline;
}

std::vector<FunctionSummary> summarize_functions(const Program& program,
                                                 std::span<const Function> functions) {
  std::vector<const Function*> own;
  for (const Function& function : functions) {
    if (!function.is_stub()) own.push_back(&function);
  }
  std::vector<FunctionSummary> summaries(own.size());
  std::vector<Referents> referents(program.scanners().size(), Referents(program));
  std::vector<DataReader> data(program.scanners().size(), DataReader(program, DataReader::Purpose::matching));
  program.scanners().share(own.size(), [&](std::size_t index, std::size_t thread) {
    summaries[index] = summarize(referents[thread], data[thread], *own[index], thread);
  });
  return summaries;
}

StringSet::StringSet(const Program& program) {
  const Image& image = program.image();
  const std::vector<NoiseRange> noise = credible_noise(image);
  members_.reserve(program.strings().size());
  for (const Literal& literal : program.strings()) {
    const Section& section = *image.section_at(literal.address);
    const std::uint64_t offset = section.file_offset + (literal.address - section.address);
    const bool is_noise = std::any_of(noise.begin(), noise.end(), [&](const NoiseRange& range) {
      return range.file_offset < offset + literal.size && offset < range.file_offset + range.size;
    });
    if (!is_noise) members_.push_back({std::hash<std::string_view>()(literal.text), literal.text});
  }
  sort_distinct(members_);
}

std::vector<std::string_view> StringSet::without(const StringSet& other) const {
  std::vector<Member> own;
  std::ranges::set_difference(members_, other.members_, std::back_inserter(own));
  std::vector<std::string_view> texts;
  for (const Member& member : own) texts.push_back(member.text);
  std::ranges::sort(texts);
  return texts;
}

}  // namespace rea::native
