#include <gtest/gtest.h>
#include <zlib.h>

#include <atomic>
#include <random>

#include "workers/streams/codecs.h"
#include "workers/streams/deflate64.h"
#include "workers/streams/parallel.h"

namespace rea {
namespace {

// Gives its bytes in pieces of random size, so that every header and code is split somewhere.
class Ragged final : public Stream {
 public:
  Ragged(std::string bytes, unsigned seed) : bytes_(std::move(bytes)), random_(seed) {}

  std::string_view next() override {
    piece_ = bytes_.substr(position_, 1 + random_() % (random_() % 2 == 0 ? 4 : 3000));
    position_ += piece_.size();
    return piece_;
  }

 private:
  std::string bytes_;
  std::minstd_rand random_;
  std::string piece_;
  std::size_t position_ = 0;
};

std::string bytes_of(Stream& stream) {
  std::string bytes;
  for (std::string_view chunk; !(chunk = stream.next()).empty();) bytes += chunk;
  return bytes;
}

// Words, so that no match reaches 258 bytes: the one length that Deflate64 spells differently.
std::string prose(unsigned seed) {
  std::minstd_rand random(seed);
  std::string text;
  for (const std::size_t size = random() % 400'000; text.size() < size;)
    text += std::to_string(random() % (1 << random() % 20)) + ' ';
  return text;
}

std::string zlib_deflate(std::string text, int window_bits, int level, int strategy = Z_DEFAULT_STRATEGY) {
  z_stream state{};
  deflateInit2(&state, level, Z_DEFLATED, window_bits, 8, strategy);
  std::string name = "a name";
  gz_header header{.name = reinterpret_cast<Bytef*>(name.data()), .hcrc = 1};
  deflateSetHeader(&state, &header);
  std::string packed(deflateBound(&state, text.size()), '\0');
  state.next_in = reinterpret_cast<Bytef*>(text.data());
  state.avail_in = static_cast<uInt>(text.size());
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = static_cast<uInt>(packed.size());
  EXPECT_EQ(deflate(&state, Z_FINISH), Z_STREAM_END);
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

TEST(Deflate64, ReadsStoredFixedAndDynamicBlocks) {
  for (unsigned seed = 1; seed <= 12; ++seed) {
    const std::string text = prose(seed);
    const std::string packed =
        zlib_deflate(text, -15, seed % 3 == 0 ? 0 : 3, seed % 3 == 1 ? Z_FIXED : Z_DEFAULT_STRATEGY);
    EXPECT_TRUE(bytes_of(*inflate64(std::make_unique<Ragged>(packed, seed))) == text) << seed;
    EXPECT_THROW(bytes_of(*inflate64(stream_of(packed.substr(0, packed.size() - 1)))), Damage) << seed;
  }
}

TEST(Deflate64, ReadsTheLongestMatchFromTheFarthestDistance) {
  // A last block with the fixed codes: "ab", 65,538 bytes from 1 back, 3 bytes from 65,536 back, the end.
  std::string bits =
      "110"
      "10010001"
      "10010010";
  bits += "11000101" + std::string(16, '1') + "00000";
  bits +=
      "0000001"
      "11111" +
      std::string(14, '1') + "0000000";
  std::string packed((bits.size() + 7) / 8, '\0');
  for (std::size_t index = 0; index < bits.size(); ++index)
    packed[index / 8] |= static_cast<char>((bits[index] - '0') << index % 8);
  EXPECT_TRUE(bytes_of(*inflate64(stream_of(packed))) == 'a' + std::string(1 + 65538 + 3, 'b'));
}

TEST(Gzip, ReadsMembersHoweverTheInputIsSplit) {
  for (unsigned seed = 1; seed <= 300; ++seed) {
    const std::string text = std::string(seed, 'x') + std::to_string(seed);
    const std::string packed =
        zlib_deflate(text, 31, 1) + zlib_deflate("", 31, 1) + zlib_deflate(text, 31, 0);
    EXPECT_EQ(bytes_of(*read_ahead(decompress(Codec::gzip, std::make_unique<Ragged>(packed, seed)))),
              text + text)
        << seed;
  }
}

TEST(Gzip, NoProperPrefixIsWhole) {
  const std::string packed = zlib_deflate("some text, some text", 31, 6);
  for (std::size_t size = 0; size < packed.size(); ++size)
    EXPECT_THROW(bytes_of(*read_ahead(decompress(Codec::gzip, stream_of(packed.substr(0, size))))), Damage)
        << size;
}

TEST(Gzip, TheFirstBytesCostOnlyASmallChunk) {
  const std::string text(3 * chunk_size, 'x');
  const StreamPtr bytes = decompress(Codec::gzip, stream_of(zlib_deflate(text, 31, 6)));
  const std::size_t first = bytes->next().size();
  EXPECT_LE(first, 4096U);
  EXPECT_EQ(first + bytes_of(*bytes).size(), text.size());
}

// Half of the jobs are under way before the rest are added, and those jump the queue.
void run_200(const std::function<void(std::size_t)>& job) {
  ParallelJobs jobs;
  for (std::size_t number = 0; number < 200; ++number) {
    jobs.add([&job, number] { job(number); },
             number < 100 ? ParallelJobs::Turn::in_order : ParallelJobs::Turn::early);
    if (number == 100) jobs.start();
  }
  jobs.finish();
}

TEST(ParallelJobs, EachRunsOnceAndTheFirstFailureIsReported) {
  std::atomic<std::size_t> sum = 0;
  run_200([&](std::size_t) { run_200([&](std::size_t number) { sum += number; }); });
  EXPECT_EQ(sum, 200U * (199 * 200 / 2));
  try {
    run_200([](std::size_t number) {
      if (number % 10 == 7) throw Damage(std::to_string(number));
    });
    ADD_FAILURE();
  } catch (const Damage& damage) {
    EXPECT_STREQ(damage.what(), "7");
  }
}

TEST(ParallelJobs, NoneRunsUnlessStarted) {
  bool has_run = false;
  ParallelJobs().add([&] { has_run = true; });
  EXPECT_FALSE(has_run);
}

}  // namespace
}  // namespace rea
