#include "workers/session/supervisor/reply_check.h"

#include <capnp/message.h>
#include <gtest/gtest.h>

#include "ipc/artifact.capnp.h"

namespace rea {
namespace {

using Page = wire::Artifact::EntriesResults;

bool has_shape(capnp::MessageBuilder& message, capnp::StructSchema schema) try {
  check_reply_shape(message.getRoot<capnp::AnyPointer>().asReader(), schema);
  return true;
} catch (const kj::Exception&) {
  return false;
}

// Texts, data, a list and a struct are among them. None may be a list of bits.
TEST(ReplyShape, EveryPointerOfEveryElementIsChecked) {
  const unsigned pointers =
      capnp::Schema::from<wire::Artifact::Entry>().getProto().getStruct().getPointerCount();
  for (unsigned slot = 0; slot < pointers; ++slot) {
    capnp::MallocMessageBuilder message;
    auto entries = message.initRoot<Page>().initEntries(3);
    entries[0].setPath("a");
    EXPECT_TRUE(has_shape(message, capnp::Schema::from<Page>()));
    capnp::AnyStruct::Builder(entries[2]).getPointerSection()[slot].initAs<capnp::List<bool>>(8);
    EXPECT_FALSE(has_shape(message, capnp::Schema::from<Page>())) << slot;
  }
}

TEST(ReplyShape, ATextMustEndInNul) {
  capnp::MallocMessageBuilder message;
  auto entry = message.initRoot<Page>().initEntries(1)[0];
  capnp::AnyStruct::Builder(kj::cp(entry)).getPointerSection()[0].initAs<capnp::Data>(1)[0] = 'a';
  EXPECT_FALSE(has_shape(message, capnp::Schema::from<Page>()));
}

TEST(ReplyShape, AUnionIsCheckedAsTheMemberThatItHolds) {
  const auto schema = capnp::Schema::from<wire::Failure::Detail>();
  capnp::MallocMessageBuilder message;
  auto detail = message.initRoot<wire::Failure::Detail>();
  detail.initTexts(1).set(0, "a");
  EXPECT_TRUE(has_shape(message, schema));
  capnp::AnyStruct::Builder(kj::cp(detail)).getPointerSection()[1].setAs<capnp::Text>("a");
  EXPECT_FALSE(has_shape(message, schema));
}

}  // namespace
}  // namespace rea
