#include "workers/content/binaries.h"

#include <fmt/core.h>

#include <algorithm>

#include "workers/content/build_stamps.h"
#include "workers/content/bytecode.h"
#include "workers/content/continued_urls.h"
#include "workers/content/declarations.h"
#include "workers/content/elf_shift.h"
#include "workers/content/kernel_modules.h"
#include "workers/content/module_code.h"
#include "workers/content/pattern.h"
#include "workers/content/signals.h"
#include "workers/content/signers.h"

namespace rea::content {
namespace {

constexpr std::size_t row_bytes = 16;
// Beyond this the file was rebuilt rather than patched, and its bytes tell a reader nothing.
constexpr std::size_t most_rows = 32;

std::string hex_row(char sign, std::string_view bytes, std::size_t offset) {
  std::string row = fmt::format("{}{:08x} ", sign, offset);
  std::string readable;
  for (const char c : bytes.substr(offset, row_bytes)) {
    row += fmt::format(" {:02x}", static_cast<unsigned char>(c));
    readable += c >= ' ' && c <= '~' ? c : '.';
  }
  return row + "  " + readable;
}

void quote_patched_rows(Report& report, std::string_view before, std::string_view after) {
  if (before.size() != after.size()) return;
  std::vector<Hunk> hunks;
  for (std::size_t offset = 0; offset < after.size(); offset += row_bytes) {
    if (before.substr(offset, row_bytes) == after.substr(offset, row_bytes)) continue;
    if (hunks.size() == most_rows) return;
    hunks.push_back({.lines = {hex_row('-', before, offset), hex_row('+', after, offset)}});
  }
  report.hunk_count = hunks.size();
  report.hunks = std::move(hunks);
}

void compare_executables(Report& report, const NoiseProver& prover, std::string_view before,
                         std::string_view after) {
  const BuildStamps old_stamps = find_build_stamps(before);
  const BuildStamps new_stamps = find_build_stamps(after);
  compare_entitlements(report, old_stamps.entitlements, new_stamps.entitlements);
  if (before.empty()) return;
  const bool is_signed_alike = compare_signers(report, old_stamps.signatures, new_stamps.signatures) &&
                               old_stamps.signing_terms == new_stamps.signing_terms;
  if (old_stamps.stamps != new_stamps.stamps || old_stamps.unsigned_size != new_stamps.unsigned_size) {
    if (differ_only_in_build_id_length(before, after)) report.noise = {Noise::build_id};
    return;
  }

  // Give the old file the new one's stamps: what still differs is no stamp.
  std::set<Noise> met;
  std::string restamped(before.substr(0, old_stamps.unsigned_size));
  for (const auto& [offset, size, noise] : new_stamps.stamps) {
    if (before.substr(offset, size) != after.substr(offset, size)) met.insert(noise);
    restamped.replace(offset, size, after.substr(offset, size));
  }
  if (before.substr(restamped.size()) != after.substr(restamped.size())) met.insert(Noise::signature);
  after = after.substr(0, restamped.size());

  std::optional<std::set<Noise>> rest = prover.prove_in_place(restamped, after);
  if (rest && (is_signed_alike || !met.contains(Noise::signature))) {
    report.noise = std::move(met);
    report.noise.merge(*rest);
  } else {
    quote_patched_rows(report, restamped, after);
  }
}

bool is_signature_file(std::string_view path) {
  static const Pattern name(R"((^|/)(META-INF/[^/]+\.(RSA|DSA|EC)|_CodeSignature/CodeSignature)$|\.p7s$)");
  return name.is_in(path);
}

}  // namespace

void compare_binaries(Report& report, const Question& question, const NoiseProver& prover,
                      std::optional<std::string_view> before, std::string_view after) {
  report.form = is_executable(after) ? Form::executable : Form::binary;
  if (are_like_modules(before.value_or(after), after)) {
    if (report.form == Form::executable) {
      compare_executables(report, prover, before.value_or(""), after);
    } else if (before) {
      report.noise = prover.prove_in_place(*before, after).value_or(std::set<Noise>());
    }
    report.form = Form::bytecode;
    report.hunks.clear();
    report.hunk_count = 0;
    if (report.noise.empty()) observe_module_code(report, question, before, after);
    return;
  }
  if (report.form == Form::executable) {
    if (before && !question.is_newly_used && is_module_rebuilt(*before, after)) {
      report.caveats.insert(Caveat::same_code);
      return;
    }
    compare_executables(report, prover, before.value_or(""), after);
  } else if (is_bytecode(after)) {
    report.form = Form::bytecode;
    if (before) report.noise = prover.prove_in_place(*before, after).value_or(std::set<Noise>());
    if (report.noise.empty()) observe_bytecode(report, question.is_newly_used ? std::nullopt : before, after);
  } else if (before && is_signature_file(question.path)) {
    if (compare_signers(report, {*before}, {after})) report.noise = {Noise::signature};
    return;
  } else if (question.use.role == Role::media) {
    return;
  } else if (before) {
    report.noise = prover.prove_in_place(*before, after).value_or(std::set<Noise>());
    quote_patched_rows(report, *before, after);
    if (report.noise.empty()) observe_strings(report, *before, after);
  }
  if (!report.noise.empty()) return;
  if (report.form != Form::binary || !is_code(question.use.role))
    return observe_addresses(report, after, before.value_or(""));
  // It may be a script with stray bytes in it.
  const auto with_joined_urls = [&](std::string_view text) {
    return std::string(text) + lines_of(continued_urls(question.path, text));
  };
  observe_addresses(report, with_joined_urls(after), with_joined_urls(before.value_or("")));
}

}  // namespace rea::content
