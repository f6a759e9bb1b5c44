// Wire formats, check digits and codecs.
#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

#include "check.h"

struct cursor {
  const uint8_t *at, *end;
};
struct bit_writer {
  uint8_t *out;
  uint32_t pending;
  int count;
};
struct replay_window {
  uint64_t newest, seen;
};
struct datagram {
  uint16_t source, target, length, checksum;
  uint32_t address;
};
struct receiver {
  uint8_t state, expected, size, sum, data[8];
};

size_t slip_encode(const uint8_t *in, size_t size, uint8_t *out) {
  uint8_t *p = out;
  while (size--) {
    uint8_t byte = *in++;
    if (byte == 0xc0 || byte == 0xdb) {
      *p++ = 0xdb;
      byte = byte == 0xc0 ? 0xdc : 0xdd;
    }
    *p++ = byte;
  }
  *p++ = 0xc0;
  return p - out;
}
RETURNS(slip_encode, ARRAY(uint8_t, n, IN(0xc0, 0xdb)), n, BYTES(2 * n + 1))

size_t stuff_zeros(const uint8_t *in, size_t size, uint8_t *out) {
  size_t code_at = 0, used = 1;
  uint8_t code = 1;
  for (size_t i = 0; i < size; i++) {
    if (in[i]) out[used++] = in[i], code++;
    if (!in[i] || code == 0xff) {
      out[code_at] = code;
      code_at = used++;
      code = 1;
    }
  }
  out[code_at] = code;
  return used;
}
RETURNS(stuff_zeros, ARRAY(uint8_t, n, IN(0, 5)), n, BYTES(n + 2))

bool is_isbn(const char *text) {
  int weight = 10, sum = 0;
  for (; *text; text++) {
    if (*text == '-') continue;
    if (*text == 'X' && weight == 1)
      sum += 10;
    else if (*text >= '0' && *text <= '9' && weight > 0)
      sum += weight * (*text - '0');
    else
      return false;
    weight--;
  }
  return weight == 0 && sum % 11 == 0;
}
RETURNS(is_isbn, ONE_OF("3-598-21508-8", "359821507X", "3-598-21508-9", "3X98", "35982150881", ""))

unsigned account_remainder(const char *account) {
  size_t length = strlen(account);
  unsigned rest = 0;
  for (size_t i = 0; i < length; i++) {
    char c = account[(i + 4) % length];
    rest = (c >= 'A' ? rest * 100 + c - 'A' + 10 : rest * 10 + c - '0') % 97;
  }
  return rest;
}
RETURNS(account_remainder, TEXT_OF("0123456789GBZ"))

int encode_labels(const char *name, uint8_t *out, size_t room) {
  size_t used = 0;
  while (*name) {
    size_t size = strcspn(name, ".");
    if (size == 0 || size > 15) return -1;
    if (used + size + 2 > room) return -2;
    out[used] = size;
    memcpy(out + used + 1, name, size);
    used += size + 1;
    name += size + (name[size] == '.');
  }
  out[used] = 0;
  return used + 1;
}
RETURNS(encode_labels, TEXT_OF("abcdefg."), BYTES(32), 32)

int frame_length(const uint8_t *data, size_t size, uint64_t *length) {
  if (size < 2) return 0;
  int extra = (data[1] & 127) == 126 ? 2 : (data[1] & 127) == 127 ? 8 : 0;
  if (size < 2u + extra) return 0;
  *length = extra ? 0 : data[1] & 127;
  for (int i = 0; i < extra; i++) *length = *length << 8 | data[2 + i];
  return 2 + extra + (data[1] & 128 ? 4 : 0);
}
RETURNS(frame_length, ARRAY(uint8_t, 10, IN(124, 130)), n % 14, BYTES(8))

uint8_t *pack_integer(uint8_t *out, int64_t value) {
  if (value >= -32 && value < 128) {
    *out++ = (uint8_t)value;
    return out;
  }
  int order = value == (int8_t)value ? 0 : value == (int16_t)value ? 1 : value == (int32_t)value ? 2 : 3;
  *out++ = 0xd0 + order;
  for (int shift = (8 << order) - 8; shift >= 0; shift -= 8) *out++ = (uint64_t)value >> shift;
  return out;
}
CHECK(pack_integer, SEE((void *)f(BYTES(9), ANY)))

bool take_float(struct cursor *cursor, float *value) {
  uint32_t bits;
  if (cursor->end - cursor->at < (ptrdiff_t)sizeof bits) return false;
  memcpy(&bits, cursor->at, sizeof bits);
  bits = ntohl(bits);
  memcpy(value, &bits, sizeof bits);
  cursor->at += sizeof bits;
  return true;
}
CHECK(take_float, uint8_t *p = BYTES(8); struct cursor c = {p, p + n % 9}; SEE(f(&c, BYTES(4)));
      SEE(c.at - p))

void put_rice(struct bit_writer *writer, unsigned value, int low_bits) {
  int ones = value >> low_bits;
  uint32_t code = ((1u << ones) - 1) << (low_bits + 1) | (value & ((1u << low_bits) - 1));
  writer->pending = writer->pending << (ones + 1 + low_bits) | code;
  for (writer->count += ones + 1 + low_bits; writer->count >= 8; writer->count -= 8)
    *writer->out++ = writer->pending >> (writer->count - 8);
}
CHECK(put_rice, f(ARRAY(struct bit_writer, 1, ((struct bit_writer){BYTES(8), ANY, n % 8})), n, IN(3, 6)))

bool accept_sequence(struct replay_window *window, uint64_t number) {
  if (number > window->newest) {
    uint64_t ahead = number - window->newest;
    window->seen = ahead < 64 ? window->seen << ahead | 1 : 1;
    window->newest = number;
    return true;
  }
  uint64_t age = window->newest - number;
  if (age >= 64 || window->seen >> age & 1) return false;
  window->seen |= 1ull << age;
  return true;
}
RETURNS(accept_sequence, (void *)ARRAY(uint64_t, 2, (i ? ANY : 100)), IN(20, 180))

void turn_around(struct datagram *packet, size_t payload, uint32_t subnet) {
  uint16_t port = packet->source;
  packet->source = packet->target;
  packet->target = port;
  packet->length = htons(payload + 8);
  packet->checksum = ntohs(port) < 1024 ? 0xffff : 0;
  packet->address = htonl(subnet << 8 | (ntohl(packet->address) & 0xff));
}
CHECK(turn_around, f(BYTES(12), n * 9, ANY))

int receive_byte(struct receiver *r, uint8_t byte) {
  switch (r->state) {
    case 0: r->state = byte == 2; break;
    case 1:
      r->expected = r->sum = byte;
      r->size = 0;
      r->state = byte && byte <= sizeof r->data ? 2 : 0;
      break;
    case 2:
      r->sum += r->data[r->size++] = byte;
      if (r->size == r->expected) r->state = 3;
      break;
    default: r->state = 0; return (r->sum & 3) == byte ? r->size : -1;
  }
  return 0;
}
CHECK(receive_byte, struct receiver *r = BYTES(12); r->state = 0; while (n--) SEE(f(r, IN(0, 3))))

long expand_matches(const uint8_t *in, size_t size, uint8_t *out, size_t room) {
  size_t used = 0;
  for (size_t i = 0; i < size; i++) {
    size_t length = in[i] < 128 ? 1 : (in[i] & 7) + 2u, back = (in[i] >> 3 & 3) + 1u;
    if (length > room - used) return -1;
    if (in[i] < 128) {
      out[used++] = in[i];
      continue;
    }
    if (back > used) return -2;
    for (; length; length--, used++) out[used] = out[used - back];
  }
  return used;
}
RETURNS(expand_matches, BYTES(n), n, BYTES(100), 100)

int decode_base32(const char *text, uint8_t *out) {
  unsigned buffer = 0;
  int bits = 0, size = 0;
  for (; *text && *text != '='; text++) {
    int digit = *text >= 'A' && *text <= 'Z' ? *text - 'A' : *text >= '2' && *text <= '7' ? *text - 24 : -1;
    if (digit < 0) return -1;
    buffer = buffer << 5 | digit;
    if ((bits += 5) >= 8) out[size++] = buffer >> (bits -= 8);
  }
  return size;
}
RETURNS(decode_base32, TEXT_OF("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567=1"), BYTES(32))

size_t join_surrogates(const uint16_t *units, size_t count, uint32_t *out) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t code = units[i];
    if ((code & 0xfc00) == 0xd800 && i + 1 < count && (units[i + 1] & 0xfc00) == 0xdc00)
      code = 0x10000 + ((code - 0xd800) << 10) + (units[++i] - 0xdc00);
    else if (code >= 0xd800 && code <= 0xdfff)
      code = 0xfffd;
    out[size++] = code;
  }
  return size;
}
RETURNS(join_surrogates, ARRAY(uint16_t, n, IN(0xd600, 0xe100)), n, BYTES(4 * n))

void seal_archive_header(unsigned char header[64]) {
  unsigned sum = 0;
  memset(header + 40, ' ', 8);
  for (int i = 0; i < 64; i++) sum += header[i];
  for (int i = 5; i >= 0; i--, sum >>= 3) header[40 + i] = '0' + (sum & 7);
  header[46] = 0;
}
CHECK(seal_archive_header, f(BYTES(64)))

int update_timeout(int32_t *smoothed, int32_t *variation, int32_t measured) {
  int32_t error = measured - (*smoothed >> 3);
  *smoothed += error;
  *variation += (error < 0 ? -error : error) - (*variation >> 2);
  int timeout = (*smoothed >> 3) + *variation;
  return timeout < 200 ? 200 : timeout > 1200 ? 1200 : timeout;
}
RETURNS(update_timeout, INTS(1), INTS(1), INT)

void canonical_codes(const uint8_t *lengths, int symbols, uint16_t *codes) {
  uint16_t counts[16] = {0}, next[16], code = 0;
  for (int i = 0; i < symbols; i++) counts[lengths[i]]++;
  counts[0] = 0;
  for (int bits = 1; bits < 16; bits++) next[bits] = code = (code + counts[bits - 1]) << 1;
  for (int i = 0; i < symbols; i++)
    if (lengths[i]) codes[i] = next[lengths[i]]++;
}
CHECK(canonical_codes, f(ARRAY(uint8_t, n, IN(0, 15)), n, BYTES(2 * n)))

int rolling_find(const uint8_t *data, int size, const uint8_t *key, int key_size) {
  uint32_t wanted = 0, hash = 0, top = 1;
  for (int i = 0; i < key_size; i++) {
    wanted = (wanted * 256 + key[i]) % 65521;
    top = top * 256 % 65521;
  }
  for (int i = 0; i < size; i++) {
    hash = (hash * 256 + data[i]) % 65521;
    if (i >= key_size) hash = (hash + 65521 - data[i - key_size] * top % 65521) % 65521;
    int start = i + 1 - key_size;
    if (start >= 0 && hash == wanted && !memcmp(data + start, key, key_size)) return start;
  }
  return -1;
}
RETURNS(rolling_find, ARRAY(uint8_t, n, IN(7, 8)), n, ARRAY(uint8_t, 4, IN(7, 8)), IN(1, 4))

bool topic_matches(const char *filter, const char *topic) {
  for (; *filter; filter++) {
    if (*filter == '#') return true;
    if (*filter == '+') {
      while (*topic && *topic != '/') topic++;
    } else if (*filter != *topic++) {
      return false;
    }
  }
  return *topic == 0;
}
RETURNS(topic_matches, ONE_OF("a/+/c", "a/#", "+", "a/b"), ONE_OF("a/b/c", "a/b", "a", "b/xx/c"))
