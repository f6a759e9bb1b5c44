#include "workers/apple/signer.h"

#include <fmt/core.h>
#include <openssl/pkcs7.h>
#include <openssl/ts.h>
#include <openssl/x509.h>

#include <algorithm>
#include <memory>

#include "workers/apple/cursor.h"

namespace rea::apple {
namespace {

using Message = std::unique_ptr<PKCS7, decltype(&PKCS7_free)>;

Message parse(const unsigned char* bytes, long size) {
  return {d2i_PKCS7(nullptr, &bytes, size), PKCS7_free};
}

std::string common_name(const X509* certificate) {
  const X509_NAME* subject = X509_get_subject_name(certificate);
  const X509_NAME_ENTRY* entry =
      X509_NAME_get_entry(subject, X509_NAME_get_index_by_NID(subject, NID_commonName, -1));
  unsigned char* utf8 = nullptr;
  const int length = entry != nullptr ? ASN1_STRING_to_UTF8(&utf8, X509_NAME_ENTRY_get_data(entry)) : -1;
  if (length < 0) return "(no common name)";
  std::string name(utf8, utf8 + length);
  OPENSSL_free(utf8);
  return name;
}

std::optional<std::string> timestamp_of(const PKCS7_SIGNER_INFO* signer) {
  const ASN1_TYPE* attribute = PKCS7_get_attribute(signer, NID_id_smime_aa_timeStampToken);
  if (attribute == nullptr || attribute->type != V_ASN1_SEQUENCE) return std::nullopt;
  const Message token = parse(attribute->value.sequence->data, attribute->value.sequence->length);
  if (!token || !PKCS7_type_is_signed(token) || token->d.sign == nullptr) return std::nullopt;
  const std::unique_ptr<TS_TST_INFO, decltype(&TS_TST_INFO_free)> info(PKCS7_to_TS_TST_INFO(token.get()),
                                                                       TS_TST_INFO_free);
  tm time{};
  if (!info || ASN1_TIME_to_tm(TS_TST_INFO_get_time(info.get()), &time) != 1) return std::nullopt;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", time.tm_year + 1900, time.tm_mon + 1,
                     time.tm_mday, time.tm_hour, time.tm_min, time.tm_sec);
}

}  // namespace

SignerClaims read_signer(std::string_view cms) {
  const Message message =
      parse(reinterpret_cast<const unsigned char*>(cms.data()), static_cast<long>(cms.size()));
  const PKCS7_SIGNER_INFO* signer =
      message ? sk_PKCS7_SIGNER_INFO_value(PKCS7_get_signer_info(message.get()), 0) : nullptr;
  if (signer == nullptr || !PKCS7_type_is_signed(message))
    throw_malformed("CMS signature", "names no signer");

  SignerClaims claims{.timestamp = timestamp_of(signer)};
  STACK_OF(X509)* certificates = message->d.sign->cert;
  std::vector<X509*> chain;
  X509* next = X509_find_by_issuer_and_serial(certificates, signer->issuer_and_serial->issuer,
                                              signer->issuer_and_serial->serial);
  while (next != nullptr && std::find(chain.begin(), chain.end(), next) == chain.end()) {
    chain.push_back(next);
    claims.authorities.push_back(common_name(next));
    next = X509_find_by_subject(certificates, X509_get_issuer_name(next));
  }
  return claims;
}

}  // namespace rea::apple
