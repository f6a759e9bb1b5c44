#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace rea {

// The closed set of ways in which an operation can fail. The names are the wire spelling.
enum class ErrorCode : std::uint8_t {
  invalid_request,
  unreadable_output,
  capability_unavailable,
  provider_unavailable,
  provider_timeout,
  cancelled,
  artifact_integrity_mismatch,
  artifact_operation_failed,
  evidence_integrity_mismatch,
  truncated,
  permission_required,
  process_capture_failed,
  cleanup_incomplete,
  revision_conflict,
  outside_approved_root,
  configuration_invalid,
  target_unavailable,
  execution_failure,
};

std::string_view name_of(ErrorCode code);
std::optional<ErrorCode> error_code_named(std::string_view name);
std::string_view default_category(ErrorCode code);
bool is_retryable(ErrorCode code);

// A nested detail, already serialized, so that this header needs no JSON library.
struct JsonDetail {
  std::string text;
};

using Detail =
    std::variant<std::nullptr_t, bool, std::int64_t, std::string, std::vector<std::string>, JsonDetail>;

struct Error {
  ErrorCode code = ErrorCode::execution_failure;
  std::string category;
  std::string message;  // what went wrong, and with what
  std::string remedy;   // what the user can do about it
  bool restart_required = false;
  std::optional<bool> elicitation_supported;  // set on denials only
  std::vector<std::pair<std::string, Detail>> details;

  [[nodiscard]] const Detail* detail(std::string_view key) const;
};

// Carries an Error to the request boundary, where it is converted once.
//
//   throw Failure(ErrorCode::truncated, "...", "Raise --max-entries.").with("reason", "limit");
class Failure : public std::exception {
 public:
  Failure(ErrorCode code, std::string message, std::string remedy);
  explicit Failure(Error error) : error_(std::move(error)) {}

  // Sets a detail, replacing an earlier one with the same key.
  [[nodiscard]] Failure with(std::string key, Detail value) &&;
  [[nodiscard]] Failure in_category(std::string category) &&;

  [[nodiscard]] const Error& error() const { return error_; }
  [[nodiscard]] const char* what() const noexcept override { return error_.message.c_str(); }

 private:
  Error error_;
};

// "No such file or directory"; unlike strerror, safe on any thread.
std::string errno_text(int number);

// For a system call that fails only when the host is in trouble. `step` completes "Could not ...".
[[noreturn]] void throw_errno(std::string_view step);

template <class Result>
Result checked(Result result, std::string_view step) {
  if (result < 0) throw_errno(step);
  return result;
}

// The exception being handled, as an Error. Anything but a Failure becomes execution_failure.
Error current_error();

}  // namespace rea
