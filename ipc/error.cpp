#include "ipc/error.h"

#include <fmt/core.h>
#include <kj/exception.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>
#include <system_error>

namespace rea {
namespace {

struct CodeTraits {
  std::string_view name;
  std::string_view category;
  bool retryable;
};

// In the order of ErrorCode.
constexpr std::array<CodeTraits, 18> code_traits{{
    {"invalid_request", "invalid_input", false},
    {"unreadable_output", "execution_failure", false},
    {"capability_unavailable", "unsupported_provider", false},
    {"provider_unavailable", "execution_failure", true},
    {"provider_timeout", "timeout", true},
    {"cancelled", "cancelled", true},
    {"artifact_integrity_mismatch", "integrity_mismatch", false},
    {"artifact_operation_failed", "execution_failure", false},
    {"evidence_integrity_mismatch", "integrity_mismatch", false},
    {"truncated", "truncated", false},
    {"permission_required", "permission_required", false},
    {"process_capture_failed", "execution_failure", false},
    {"cleanup_incomplete", "execution_failure", false},
    {"revision_conflict", "execution_failure", true},
    {"outside_approved_root", "execution_failure", false},
    {"configuration_invalid", "execution_failure", false},
    {"target_unavailable", "unavailable", false},
    {"execution_failure", "execution_failure", false},
}};
static_assert(code_traits.size() == static_cast<std::size_t>(ErrorCode::execution_failure) + 1);

const CodeTraits& traits_of(ErrorCode code) {
  return code_traits.at(static_cast<std::size_t>(code));
}

Error internal_fault(std::string_view description) {
  return Failure(ErrorCode::execution_failure, fmt::format("Internal fault: {}", description),
                 "Try again. If it happens again, report it with the command that you ran.")
      .error();
}

Error out_of_resources(std::string_view cause) {
  return Failure(
             ErrorCode::execution_failure,
             fmt::format("The host has no room for another thread, process or file: {}.", cause),
             "Raise the limits on processes, memory and open files (ulimit -u, -v, -n, or the container's), "
             "or try again when less is running.")
      .with("reason", "resources")
      .error();
}

}  // namespace

std::string_view name_of(ErrorCode code) {
  return traits_of(code).name;
}

std::optional<ErrorCode> error_code_named(std::string_view name) {
  for (std::size_t index = 0; index < code_traits.size(); ++index) {
    if (code_traits.at(index).name == name) return static_cast<ErrorCode>(index);
  }
  return std::nullopt;
}

std::string_view default_category(ErrorCode code) {
  return traits_of(code).category;
}

bool is_retryable(ErrorCode code) {
  return traits_of(code).retryable;
}

const Detail* Error::detail(std::string_view key) const {
  for (const auto& [name, value] : details) {
    if (name == key) return &value;
  }
  return nullptr;
}

Failure::Failure(ErrorCode code, std::string message, std::string remedy)
    : error_{.code = code,
             .category = std::string(default_category(code)),
             .message = std::move(message),
             .remedy = std::move(remedy)} {}

Failure Failure::with(std::string key, Detail value) && {
  std::erase_if(error_.details, [&](const auto& detail) { return detail.first == key; });
  error_.details.emplace_back(std::move(key), std::move(value));
  return std::move(*this);
}

Failure Failure::in_category(std::string category) && {
  error_.category = std::move(category);
  return std::move(*this);
}

std::string errno_text(int number) {
  // Unlike strerror, this never loads a message catalog, which a confined worker could not open.
  const char* text = strerrordesc_np(number);
  return text != nullptr ? text : fmt::format("error {}", number);
}

void throw_errno(std::string_view step) {
  const int number = errno;
  throw Failure(
      ErrorCode::execution_failure, fmt::format("Could not {}: {}.", step, errno_text(number)),
      number == EFBIG
          ? "Raise the limit on the size of files (ulimit -f), which also holds for files in memory."
          : "Check this host's free memory, disk space and limits on open files, then try again.")
      .with("reason", "io");
}

Error current_error() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure.error();
  } catch (const std::bad_alloc&) {
    return Failure(ErrorCode::execution_failure, "The operation ran out of memory.",
                   "Raise the limit on memory (ulimit -v, or the container's), or use a smaller input or "
                   "lower limits.")
        .with("reason", "memory")
        .error();
  } catch (const kj::Exception& exception) {
    const bool is_shortage = exception.getType() == kj::Exception::Type::OVERLOADED;
    return (is_shortage ? out_of_resources : internal_fault)(exception.getDescription().cStr());
  } catch (const std::system_error& exception) {
    const bool is_shortage = exception.code() == std::errc::resource_unavailable_try_again ||
                             exception.code() == std::errc::not_enough_memory;
    return (is_shortage ? out_of_resources : internal_fault)(exception.what());
  } catch (const std::exception& exception) {
    return internal_fault(exception.what());
  } catch (...) {
    return internal_fault("an exception of unknown type");
  }
}

}  // namespace rea
