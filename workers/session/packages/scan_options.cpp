#include "workers/session/packages/scan_options.h"

#include "workers/session/broker/broker.h"
#include "workers/session/catalog/session.h"

namespace rea {
namespace {

constexpr double largest_exact_number = 9007199254740991.0;

ScanLimits scan_limits(const Arguments& arguments) {
  ScanLimits limits;
  const auto read = [&]<class Number>(std::string_view name, Number& limit) {
    if (arguments.has(name)) limit = static_cast<Number>(arguments.count(name));
  };
  read("max_entries", limits.max_entries);
  read("max_total_bytes", limits.max_total_bytes);
  read("max_entry_bytes", limits.max_entry_bytes);
  read("max_depth", limits.max_depth);
  read("max_path_bytes", limits.max_path_bytes);
  if (arguments.has("max_compression_ratio")) {
    limits.max_compression_ratio = arguments.number("max_compression_ratio");
    limits.ratio_applies_above = 0;
  }
  return limits;
}

bool may_record_contradictions(const Arguments& arguments, const Session& session) {
  if (arguments.optional_text("integrity_policy") != "record-and-continue") return false;
  if (!arguments.flag("integrity_continue_approved")) {
    throw Failure(ErrorCode::invalid_request,
                  "The integrity policy record-and-continue needs approval in the same call.",
                  "Also pass integrity_continue_approved=true (--integrity-continue-approved).");
  }
  if (!session.broker().settings().artifact_integrity_continue_enabled) {
    Error error =
        artifact_failure(ArtifactFault::unavailable, "The operator has not enabled record-and-continue.", "")
            .error();
    session.broker().advise_on_record_and_continue(error);
    throw Failure(std::move(error));
  }
  return true;
}

}  // namespace

std::vector<Field> scan_limit_fields() {
  const ScanLimits defaults;
  const auto limit = [](std::string name, std::string description, double lowest, double highest,
                        std::uint64_t value) {
    return Field::integer(std::move(name), std::move(description))
        .between(lowest, highest)
        .or_default(static_cast<std::int64_t>(value));
  };
  return {
      limit("max_entries", "Most entries, those of nested archives included.", 1, 1'000'000,
            defaults.max_entries),
      limit("max_total_bytes", "Most unpacked bytes in all.", 1, largest_exact_number,
            defaults.max_total_bytes),
      limit("max_entry_bytes", "Most unpacked bytes in one entry.", 1, largest_exact_number,
            defaults.max_entry_bytes),
      Field::number("max_compression_ratio",
                    "Highest ratio for any entry. If omitted, 1000 for entries over 64 MiB.")
          .between(1, 100'000),
      limit("max_depth", "Most components in a path.", 0, 100, defaults.max_depth),
      limit("max_path_bytes", "Longest path, in bytes.", 1, 65535, defaults.max_path_bytes),
  };
}

std::vector<Field> integrity_fields() {
  return {
      Field::choice("integrity_policy", {"fail", "record-and-continue"},
                    "What to do when an entry does not match its declared hash. Continuing also needs "
                    "integrity_continue_approved and the operator's setting.")
          .or_default("fail"),
      Field::flag("integrity_continue_approved", "The user approved record-and-continue for this call.")
          .or_default(false),
      Field::integer("max_integrity_mismatches", "Most mismatches to record before failing.")
          .between(1, 100)
          .or_default(10),
  };
}

Field expand_depth_field() {
  return Field::integer("expand_depth", "Levels of archives inside the package to open, as `inner.zip/path`.")
      .between(0, ScanOptions::max_expand_depth)
      .or_default(0);
}

Field image_field() {
  return Field::text("image", "A container image's platform or tag; `none` for its stored files.")
      .between(1, 1000);
}

Field disk_image_field() {
  return Field::flag("native_mount_approved",
                     "The user approved reading a DMG or SquashFS image. Nothing is mounted; the operator "
                     "must enable it.")
      .or_default(false);
}

std::vector<Request> disk_image_requests(const Arguments& arguments, const std::string& operation) {
  if (!arguments.flag("native_mount_approved")) return {};
  return {{.scope = {.capability = Capability::native_mount, .mount = true},
           .identity = operation + ":native_mount"}};
}

ScanOptions scan_options(const Arguments& arguments, const Session& session) {
  ScanOptions options{.limits = scan_limits(arguments),
                      .records_contradictions = may_record_contradictions(arguments, session),
                      .reads_disk_images = arguments.flag("native_mount_approved"),
                      .image = arguments.optional_text("image").value_or("")};
  if (arguments.has("max_integrity_mismatches"))
    options.max_integrity_mismatches =
        static_cast<std::uint32_t>(arguments.count("max_integrity_mismatches"));
  if (arguments.has("expand_depth"))
    options.expand_depth = static_cast<std::uint32_t>(arguments.count("expand_depth"));
  return options;
}

}  // namespace rea
