#include "workers/artifact/folder_access.h"

#include <gtest/gtest.h>
#include <unistd.h>

namespace rea::artifact {
namespace {

TEST(DiskFile, NoticesThatItGrewOrShrank) {
  for (const off_t new_size : {chunk_size, 3 * chunk_size}) {
    const Fd file = make_memory_file("test");
    write_all(file.get(), std::string(2 * chunk_size, 'x'));
    const StreamPtr bytes = open_disk_file(file.duplicate(), status_of(file.get()));
    EXPECT_EQ(bytes->next().size(), chunk_size);
    ASSERT_EQ(ftruncate(file.get(), new_size), 0);
    EXPECT_THROW(drain(*bytes), Changed);
  }
}

}  // namespace
}  // namespace rea::artifact
