//===- TensorTests.cpp - Tests of host tensors ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "autosched/Runtime/Compare.h"
#include "autosched/Runtime/Npy.h"

#include <cmath>

namespace autosched::runtime::test {

/// From the arguments TYPE EXTENT..., starting at `first`.
static TensorSpec parseSpec(const Arguments &arguments, size_t first) {
  TensorSpec spec = {parseElementType(arguments.at(first)).value()};
  for (size_t i = first + 1; i < arguments.size(); ++i)
    spec.shape.push_back(std::stoll(arguments[i]));
  return spec;
}

/// Takes the arguments INPUT OUTPUT TYPE EXTENT...
static Status testCopyNpy(const Arguments &arguments) {
  Result<HostTensor> tensor = readNpy(arguments.at(0), parseSpec(arguments, 2));
  AUTOSCHED_TRY(tensor);
  return writeNpy(arguments[1], *tensor);
}
static Test copyNpy("copy-npy", testCopyNpy);

/// Takes the arguments OUTPUT SEED IS-PARAMETER FAN-IN MIN MAX TYPE EXTENT...
static Status testRandom(const Arguments &arguments) {
  auto number = [&](size_t index) { return std::stoll(arguments.at(index)); };
  RandomHints hints = {uint64_t(number(3)), number(4), number(5)};
  return writeNpy(arguments[0], makeRandomTensor(parseSpec(arguments, 6),
                                                 number(1), number(2), hints));
}
static Test random("random", testRandom);

template <typename T>
static void compare(std::string_view label, ElementType type,
                    const std::vector<T> &actual,
                    const std::vector<T> &reference) {
  constexpr const char *verdicts[] = {"match", "mismatch", "inconclusive"};
  Comparison result =
      compareTensors(makeTensor(type, actual), makeTensor(type, reference));
  print(label, concat(verdicts[size_t(result.verdict)], ": ", result.message));
}

/// Compares sums of 4096 products with the same sums in another order, and with
/// sums that lack 8 terms. With an `offset` of 1, no term is negative.
static void compareSums(std::string_view label, float offset) {
  constexpr int64_t rows = 1024, length = 4096;
  auto draw = [&](uint64_t seed) {
    return getValues<float>(
        makeRandomTensor({ElementType::F32, {rows, length}}, seed));
  };
  std::vector<float> left = draw(1), right = draw(2);
  auto sum = [&](int64_t row, int64_t begin, int64_t end) {
    float total = 0;
    for (int64_t i = row * length + begin; i < row * length + end; ++i)
      total += (left[i] + offset) * (right[i] + offset);
    return total;
  };
  std::vector<float> reference(rows), reordered(rows), dropped(rows);
  for (int64_t row = 0; row < rows; ++row) {
    reference[row] = sum(row, 0, length);
    dropped[row] = sum(row, 8, length);
    for (int64_t begin = 0; begin < length; begin += 128)
      reordered[row] += sum(row, begin, begin + 128);
  }
  compare(concat(label, " reordered"), ElementType::F32, reordered, reference);
  compare(concat(label, " dropped"), ElementType::F32, dropped, reference);
  reordered[777] = dropped[777];
  compare(concat(label, " dropped once"), ElementType::F32, reordered,
          reference);
}

static Status testCompare(const Arguments &) {
  using enum ElementType;
  compareSums("signed", 0);
  compareSums("positive", 1);
  constexpr float inf = INFINITY, nan = NAN;
  compare<float>("specials", F32, {-nan, inf, -0.F, 1}, {nan, inf, 0, 1});
  compare<float>("moved NaN", F32, {nan, 1}, {1, nan});
  compare<float>("infinities", F32, {-inf, 3e38, inf, 1}, {inf, inf, 3e38, 1});
  compare<float>("mask", F32, {-1e30, -1e30, -1e30, 2},
                 {-1e30, -1e30, -1e30, 1});
  compare<float>("zeros", F32, {0, 0}, {0, 0});
  compare<float>("not finite", F32, {nan, inf}, {nan, inf});
  compare<float>("not zero", F32, {0, 1e-30}, {0, 0});
  std::vector<float> sparse(100000);
  sparse[54321] = 1;
  compare("sparse", F32, sparse, sparse);
  compare<double>("huge", F64, {-1.7e308}, {1.7e308});
  compare<float>("complex", ComplexF32, {1, 2, 3, 5}, {1, 2, 3, 4});
  compare<int64_t>("integers", I64, {INT64_MAX - 1}, {INT64_MAX});
  compare<uint8_t>("poisoned i1", I1, {0xFF}, {1});
  compare<uint16_t>("f16 near", F16, {0x3C01, 0x7E00}, {0x3C00, 0xFFFF});
  compare<uint16_t>("f16", F16, {0x7BFF}, {0x0001});
  compare<uint16_t>("bf16", BF16, {0xFF80}, {0xC049});
  compare<uint8_t>("f8E4M3FN", F8E4M3FN, {0x7F}, {0x7E});
  compare<uint8_t>("f8E4M3FNUZ", F8E4M3FNUZ, {0x80}, {0x7F});
  compare<uint8_t>("f8E5M2", F8E5M2, {0x7C}, {0x7B});
  compare<uint8_t>("f8E5M2FNUZ", F8E5M2FNUZ, {0x01}, {0xFF});
  compare<float>("shapes", F32, {1}, {1, 1});

  HostTensor cube({I8, {2, 3, 4}}), changed = cube;
  changed.bytes[18] = std::byte(7);
  print("position", compareTensors(changed, cube).message);
  HostTensor empty({F32, {0, 4}});
  print("empty", compareTensors(empty, empty).message);

  // The first row is far larger than the others, but for its first element.
  std::vector<float> rows(32);
  for (size_t i = 1; i < rows.size(); ++i)
    rows[i] = float(i) * (i < 8 ? 1 : 1e-3F);
  auto compareRows = [&](std::string_view label, size_t wrong, bool byRow) {
    std::vector<float> found = rows;
    found[wrong] += 0.01F;
    HostTensor actual = makeTensor(F32, found),
               reference = makeTensor(F32, rows);
    actual.spec.shape = reference.spec.shape = {4, 8};
    print(label, compareTensors(actual, reference, 1e-2, byRow).message);
  };
  compareRows("one scale", 0, /*byRow=*/false);
  compareRows("large row", 0, /*byRow=*/true);
  compareRows("small row", 8, /*byRow=*/true);
  return {};
}
static Test comparison("compare", testCompare);

} // namespace autosched::runtime::test
