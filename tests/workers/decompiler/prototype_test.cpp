#include "workers/decompiler/prototype.h"

#include <gmock/gmock.h>

#include <optional>
#include <set>
#include <stdexcept>
#include <string>

#include "workers/decompiler/library/tables.h"

namespace rea::decompiler {
namespace {

using enum Declared;
using Types = std::vector<Declared>;

const Prototype& known(std::string_view name) {
  const Prototype* found = find_prototype(name);
  if (!found) throw std::runtime_error("no prototype of " + std::string(name));
  return *found;
}

// The result, then the parameters.
Types types_of(std::string_view name) {
  Types types{known(name).result};
  for (const DeclaredParameter& parameter : known(name).parameters) types.push_back(parameter.type);
  return types;
}

std::optional<Types> asked(std::string_view format, Variadic kind = Variadic::printf) {
  Types types;
  if (add_format_arguments(format, kind, types)) return types;
  EXPECT_THAT(types, testing::IsEmpty());
  return std::nullopt;
}

TEST(Prototype, HasTypesAndNames) {
  EXPECT_EQ(types_of("fread"), (Types{size, pointer, size, size, pointer}));
  EXPECT_EQ(known("fopen").parameters[0].name, "path");
  EXPECT_EQ(known("fopen").result_name, "stream");
  EXPECT_EQ(types_of("getpid"), Types{int32});
  EXPECT_EQ(types_of("??2@YAPEAX_K@Z"), types_of("_Znwm"));
  for (const char* name : {"", "$", "sin*", "T", "CreateFile", "objc_msgSend", "__udivti3"})
    EXPECT_EQ(find_prototype(name), nullptr) << name;
}

TEST(Prototype, VariantsFollowTheirRule) {
  EXPECT_EQ(types_of("ldexp"), (Types{float64, float64, int32}));
  EXPECT_EQ(types_of("ldexpf"), (Types{float32, float32, int32}));
  EXPECT_EQ(types_of("lgammal_r"), (Types{long_double, long_double, pointer}));
  EXPECT_EQ(types_of("lseek"), (Types{c_long, int32, c_long, int32}));
  EXPECT_EQ(types_of("lseek64"), (Types{int64, int32, int64, int32}));
  EXPECT_EQ(types_of("LoadLibraryA"), (Types{pointer, text}));
  EXPECT_EQ(types_of("LoadLibraryW"), (Types{pointer, wide_text}));
  EXPECT_EQ(types_of("__aarch64_cas4_acq_rel"), (Types{uint32, uint32, uint32, pointer}));
  EXPECT_EQ(types_of("__aarch64_ldadd8_relax"), (Types{uint64, uint64, pointer}));
  EXPECT_EQ(known("stat$INODE64").name, "stat");
  EXPECT_EQ(known("__isoc99_sscanf").name, "__isoc99_sscanf");
}

TEST(Prototype, SaysHowItIsCalled) {
  EXPECT_TRUE(known("_ZSt20__throw_length_errorPKc").never_returns);
  EXPECT_FALSE(known("error").never_returns);
  EXPECT_EQ(known("__snprintf_chk").variadic, Variadic::printf);
  EXPECT_EQ(known("__isoc99_sscanf").variadic, Variadic::scanf);
  EXPECT_EQ(known("open64").variadic, Variadic::unknown);
  EXPECT_EQ(known("vsnprintf").variadic, Variadic::no);
  EXPECT_TRUE(known("CreateFileW").is_stdcall);
  EXPECT_TRUE(known("recv").is_stdcall);
  EXPECT_FALSE(known("wsprintfA").is_stdcall);
}

TEST(Prototype, EveryLineIsWellFormed) {
  using namespace library;
  int lines = 0;
  for (const std::string_view table : {c_table, posix_table, sockets_table, math_table, runtime_table,
                                       apple_table, msvcrt_table, windows_table}) {
    for (std::size_t open = 0; (open = table.find('(', open + 1)) != std::string_view::npos; ++lines) {
      const std::size_t start = table.find_last_of(" |", open) + 1;
      std::string name(table.substr(start, open - start));
      if (const std::size_t star = name.find('*'); star != std::string::npos)
        name.replace(star, 1, table.data() == windows_table.data() ? "W" : "");
      const Prototype& prototype = known(name);
      std::set<std::string_view> names;
      for (const DeclaredParameter& parameter : prototype.parameters) {
        EXPECT_NE(parameter.type, none) << name;
        EXPECT_THAT(std::string(parameter.name), testing::MatchesRegex("[a-z_]+")) << name;
        EXPECT_TRUE(names.insert(parameter.name).second) << name << " repeats " << parameter.name;
      }
      if (prototype.variadic == Variadic::printf || prototype.variadic == Variadic::scanf) {
        EXPECT_EQ(prototype.parameters.back().type, text) << name;
      }
      EXPECT_FALSE(prototype.is_stdcall && prototype.variadic != Variadic::no) << name;
    }
  }
  EXPECT_GT(lines, 800);
}

TEST(FormatArguments, OfPrintf) {
  EXPECT_EQ(asked("100%% %m"), Types{});
  EXPECT_EQ(asked("%-5d %#hhx %c %lu %lld %zu %td"),
            (Types{int32, uint32, int32, c_ulong, int64, size, ssize}));
  EXPECT_EQ(asked("%08.3f %lg %Le"), (Types{float64, float64, long_double}));
  EXPECT_EQ(asked("%*.*s %ls %p %I64x"), (Types{int32, int32, text, wide_text, pointer, uint64}));
  EXPECT_EQ(asked("%2$s %1$*3$f %2$s"), (Types{float64, text, int32}));
}

TEST(FormatArguments, OfScanf) {
  EXPECT_EQ(asked("%d %*s %lf %15s %ms %n", Variadic::scanf),
            (Types{pointer, pointer, text, pointer, pointer}));
  EXPECT_EQ(asked("%[^]%d] %*[%] %ls", Variadic::scanf), (Types{text, wide_text}));
}

TEST(FormatArguments, RefusesWhatItCannotBeSureOf) {
  for (const char* format :
       {"%d %", "%y", "%l", "%2$d", "%1$d %d", "%d %1$d", "%0$d", "%1$d %1$s", "%99999999999999999999$d"})
    EXPECT_EQ(asked(format), std::nullopt) << format;
  EXPECT_EQ(asked("%[abc", Variadic::scanf), std::nullopt);
  EXPECT_EQ(asked("%d", Variadic::unknown), std::nullopt);
}

TEST(FormatArguments, AreAppended) {
  Types types{text};
  EXPECT_TRUE(add_format_arguments("%1$d", Variadic::printf, types));
  EXPECT_EQ(types, (Types{text, int32}));
}

}  // namespace
}  // namespace rea::decompiler
