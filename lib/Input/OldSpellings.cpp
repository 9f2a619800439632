//===- OldSpellings.cpp - Says what MLIR 22 has for older ops -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Input/Source.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;

namespace {
struct Spelling {
  /// Its first group is the op's name. It is matched against a line and the
  /// few that follow, and must start in that line.
  const char *pattern;
  const char *advice;
};
} // namespace

static constexpr Spelling kSpellings[] = {
    {R"((tensor\.expand_shape|memref\.expand_shape) [^:]*\]\][[:space:]]*:)",
     "needs the sizes of its result: add 'output_shape [4, 8]' after the "
     "groups"},
    {R"((linalg\.matmul_transpose_a))",
     "is gone: write 'linalg.matmul indexing_maps = [affine_map<(m, n, k) -> "
     "(k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, "
     "n)>]'"},
    {R"((linalg\.matmul_transpose_b))",
     "is gone: write 'linalg.matmul indexing_maps = [affine_map<(m, n, k) -> "
     "(m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, "
     "n)>]'"},
    {R"((linalg\.batch_matmul_transpose_a))",
     "is gone: write 'linalg.batch_matmul indexing_maps = [affine_map<(b, m, "
     "n, k) -> (b, k, m)>, affine_map<(b, m, n, k) -> (b, k, n)>, "
     "affine_map<(b, m, n, k) -> (b, m, n)>]'"},
    {R"((linalg\.batch_matmul_transpose_b))",
     "is gone: write 'linalg.batch_matmul indexing_maps = [affine_map<(b, m, "
     "n, k) -> (b, m, k)>, affine_map<(b, m, n, k) -> (b, n, k)>, "
     "affine_map<(b, m, n, k) -> (b, m, n)>]'"},
    {R"((linalg\.elemwise_(unary|binary)))",
     "is gone: write the named op, such as 'linalg.exp' or 'linalg.add'"},
    {R"((linalg\.map)[[:space:]]+ins\([^,:]*:[^)]*\)[[:space:]]*outs\([^)]*\)[[:space:]]*\([^,)]*\))",
     "needs a block argument for its output too: write '(%in: f32, %out: "
     "f32)'"},
    {R"((linalg\.init_tensor))", "is gone: write 'tensor.empty()'"},
    {R"((arith\.maxf))", "is gone: write 'arith.maximumf'"},
    {R"((arith\.minf))", "is gone: write 'arith.minimumf'"},
    {R"((tensor\.pack))", "is gone: write 'linalg.pack'"},
    {R"((tensor\.unpack))", "is gone: write 'linalg.unpack'"},
    {R"((transform\.autosched\.(tile_attention|hoist_copies)))",
     "is retired: give the schedule as a file with 'schedules=', and 'dump=' "
     "writes it in today's steps"},
    {R"((util\.func))", "is IREE's: write 'func.func' (without 'public'), "
                        "'func.call' and 'func.return'"},
};

void autosched::explainOldSpellings(MemoryBufferRef source, raw_ostream &os) {
  // Bounds the work on lines that hold megabytes of constants.
  constexpr size_t kWindowBytes = 400;
  StringRef text = source.getBuffer();
  if (text.starts_with("ML\xEFR"))
    return;
  auto unseen = map_to_vector<0>(kSpellings, [](const Spelling &spelling) {
    return std::pair(Regex(spelling.pattern), spelling.advice);
  });
  size_t number = 0;
  for (StringRef line : split(text, '\n')) {
    ++number;
    StringRef code = line.take_front(kWindowBytes).split("//").first;
    StringRef window = text.substr(line.data() - text.data(), kWindowBytes);
    if (!code.contains('.'))
      continue;
    erase_if(unseen, [&](const auto &spelling) {
      SmallVector<StringRef> groups;
      if (!spelling.first.match(window, &groups) ||
          groups[1].data() >= code.end())
        return false;
      std::string place = (source.getBufferIdentifier() + ":" + Twine(number) +
                           ":" + Twine(groups[1].data() - line.data() + 1))
                              .str();
      WithColor::note(os, place)
          << "'" << groups[1] << "' " << spelling.second << "\n";
      return true;
    });
  }
}
