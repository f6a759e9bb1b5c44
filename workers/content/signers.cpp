#include "workers/content/signers.h"

#include <openssl/pkcs7.h>
#include <openssl/x509.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <string>

#include "workers/content/signals.h"

namespace rea::content {
namespace {

std::string describe(X509* certificate) {
  std::array<char, 256> subject{};
  X509_NAME_oneline(X509_get_subject_name(certificate), subject.data(), subject.size());
  std::string encoded(std::max(i2d_X509(certificate, nullptr), 0), '\0');
  auto* end = reinterpret_cast<unsigned char*>(encoded.data());
  if (!encoded.empty()) i2d_X509(certificate, &end);
  return std::string(subject.data()) + " (sha256 " + sha256(encoded).hex() + ")";
}

bool add_signers(std::set<std::string>& signers, std::string_view bytes) {
  const auto* start = reinterpret_cast<const unsigned char*>(bytes.data());
  const unsigned char* end = start;
  const std::unique_ptr<PKCS7, decltype(&PKCS7_free)> signature(
      d2i_PKCS7(nullptr, &end, static_cast<long>(bytes.size())), PKCS7_free);
  if (!signature || !PKCS7_type_is_signed(signature) || signature->d.sign == nullptr) return false;
  STACK_OF(X509)* certificates = PKCS7_get0_signers(signature.get(), nullptr, 0);
  if (certificates == nullptr) return false;
  for (int index = 0; index < sk_X509_num(certificates); ++index) {
    signers.insert(describe(sk_X509_value(certificates, index)));
  }
  sk_X509_free(certificates);
  // Payloads have been shipped in the unsigned space after a signature (CVE-2013-3900).
  return bytes.find_first_not_of('\0', end - start) == bytes.npos;
}

}  // namespace

bool compare_signers(Report& report, const std::vector<std::string_view>& before,
                     const std::vector<std::string_view>& after) {
  std::set<std::string> old_signers, new_signers;
  bool is_sound = true;
  for (std::string_view signature : before) is_sound &= add_signers(old_signers, signature);
  for (std::string_view signature : after) is_sound &= add_signers(new_signers, signature);
  observe(report, Topic::signer_gained, missing_from(old_signers, new_signers));
  observe(report, Topic::signer_lost, missing_from(new_signers, old_signers));
  return is_sound && old_signers == new_signers;
}

}  // namespace rea::content
