//===- Compare.cpp - Compares a result with its reference -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Compare.h"
#include "../Format.h"
#include "ElementTypes.h"

#include <algorithm>
#include <cmath>

namespace autosched::runtime {

namespace {
/// What a pass over two tensors finds.
struct Findings {
  uint64_t numMismatches = 0;
  double maxError = 0;
  bool hasEvidence = false;
  /// The first mismatch: its element and its two values.
  uint64_t firstIndex = 0;
  std::string actual, expected;
};
} // namespace

template <typename T>
static Findings compareIntegers(const HostTensor &actual,
                                const HostTensor &reference) {
  Findings findings;
  for (size_t i = 0, count = actual.bytes.size() / sizeof(T); i < count; ++i) {
    T found = loadElement<T>(actual.bytes.data(), i);
    T expected = loadElement<T>(reference.bytes.data(), i);
    findings.hasEvidence |= expected != 0;
    if (found != expected && findings.numMismatches++ == 0) {
      findings.firstIndex = i;
      findings.actual = concat(found);
      findings.expected = concat(expected);
    }
  }
  return findings;
}

/// The median of the distinct, finite, non-zero magnitudes, or 0 if there are
/// none. Unlike a mean, it is not swamped by outliers or by a mask of -1e30.
static double findScale(size_t count, auto getValue) {
  constexpr size_t sampleSize = 2048;
  std::vector<double> magnitudes;
  auto consider = [&](size_t index) {
    if (double value = getValue(index); std::isfinite(value) && value != 0)
      magnitudes.push_back(std::abs(value));
  };
  if (count > sampleSize)
    for (size_t i = 0; i < sampleSize; ++i)
      consider(splitMix(0, i) % count);
  // The tensor is small, or so sparse that sampling found little.
  if (magnitudes.size() < sampleSize / 16)
    for (size_t i = 0; i < count && magnitudes.size() < sampleSize; ++i)
      consider(i);
  if (magnitudes.empty())
    return 0;
  std::sort(magnitudes.begin(), magnitudes.end());
  auto end = std::unique(magnitudes.begin(), magnitudes.end());
  return magnitudes[(end - magnitudes.begin() - 1) / 2];
}

static double getError(double found, double expected, double scale) {
  if (found == expected || (std::isnan(found) && std::isnan(expected)))
    return 0;
  if (!std::isfinite(found) || !std::isfinite(expected))
    return INFINITY;
  // Halved, so that no sum overflows.
  return std::abs(found / 2 - expected / 2) /
         (std::abs(expected) / 2 + scale / 2);
}

/// Compares components stored as `T`, which `widen` turns into real numbers.
template <typename T>
static Findings compareFloats(const HostTensor &actual,
                              const HostTensor &reference, double tolerance,
                              size_t rowLength, auto widen) {
  auto makeReader = [&](const HostTensor &tensor) {
    return [widen, data = tensor.bytes.data()](size_t index) {
      return widen(loadElement<T>(data, index));
    };
  };
  auto getFound = makeReader(actual), getExpected = makeReader(reference);
  using Real = decltype(getFound(0));
  size_t count = actual.bytes.size() / sizeof(T);
  Real scale = findScale(count, getExpected);
  Findings findings;
  findings.hasEvidence = scale != 0;

  size_t knownRow = count;
  double rowScale = 0;
  auto getRowScale = [&](size_t row) {
    if (std::exchange(knownRow, row) != row)
      rowScale = findScale(rowLength, [&](size_t column) {
        return getExpected(row * rowLength + column);
      });
    return rowScale;
  };

  constexpr size_t chunkSize = 256;
  for (size_t begin = 0; begin < count; begin += chunkSize) {
    size_t end = std::min(begin + chunkSize, count);
    if (!std::memcmp(&actual.bytes[begin * sizeof(T)],
                     &reference.bytes[begin * sizeof(T)],
                     (end - begin) * sizeof(T)))
      continue;
    // Most chunks hold neither a mismatch nor a new largest error, which a loop
    // that vectorises can show. Values that are not finite fail its test.
    Real limit = std::min(findings.maxError, tolerance);
    unsigned numNotable = 0;
    for (size_t i = begin; i < end; ++i) {
      Real expected = getExpected(i);
      numNotable += !(std::abs(getFound(i) - expected) <
                      limit * std::abs(expected) + limit * scale);
    }
    if (numNotable == 0)
      continue;

    for (size_t i = begin; i < end; ++i) {
      double error = getError(getFound(i), getExpected(i), scale);
      if (rowLength != 0 && error > limit)
        error = std::min(error, getError(getFound(i), getExpected(i),
                                         getRowScale(i / rowLength)));
      findings.maxError = std::max(findings.maxError, error);
      if (error <= tolerance || findings.numMismatches++ != 0)
        continue;
      int digits = sizeof(T) == 8 ? 16 : 7;
      findings.firstIndex =
          i * sizeof(T) / getSizeBytes(actual.spec.elementType);
      findings.actual = formatDigits(getFound(i), digits);
      findings.expected = formatDigits(getExpected(i), digits);
    }
  }
  return findings;
}

static Findings compareElements(const HostTensor &actual,
                                const HostTensor &reference, double tolerance,
                                size_t rowLength) {
  const ElementInfo &info = getInfo(actual.spec.elementType);
  size_t width = info.getComponentBytes();
  if (isInteger(actual.spec.elementType))
    return width == 1   ? compareIntegers<int8_t>(actual, reference)
           : width == 2 ? compareIntegers<int16_t>(actual, reference)
           : width == 4 ? compareIntegers<int32_t>(actual, reference)
                        : compareIntegers<int64_t>(actual, reference);

  if (!info.narrowFloat) {
    auto same = [](auto value) { return value; };
    return width == 4 ? compareFloats<float>(actual, reference, tolerance,
                                             rowLength, same)
                      : compareFloats<double>(actual, reference, tolerance,
                                              rowLength, same);
  }
  std::vector<float> values(size_t(1) << 8 * width);
  for (uint32_t bits = 0; bits < values.size(); ++bits)
    values[bits] = info.narrowFloat->decode(bits);
  auto lookUp = [table = values.data()](uint32_t bits) { return table[bits]; };
  return width == 1 ? compareFloats<uint8_t>(actual, reference, tolerance,
                                             rowLength, lookUp)
                    : compareFloats<uint16_t>(actual, reference, tolerance,
                                              rowLength, lookUp);
}

static std::string formatPosition(std::vector<int64_t> shape, uint64_t index) {
  for (auto it = shape.rbegin(); it != shape.rend(); ++it)
    index /= std::exchange(*it, index % *it);
  return concat("[", join(shape), "]");
}

double getTolerance(ElementType type) { return getInfo(type).tolerance; }

double getTolerance(ElementType type, std::string_view precision) {
  // Twenty roundings of each, which a deep network stays well under.
  double bound = precision == "bf16"                         ? 8e-2
                 : precision == "f16" || precision == "tf32" ? 1e-2
                                                             : 0;
  return isInteger(type) ? 0 : std::max(getTolerance(type), bound);
}

Comparison compareTensors(const HostTensor &actual, const HostTensor &reference,
                          std::optional<double> tolerance, bool byRow) {
  const TensorSpec &spec = reference.spec;
  if (actual.spec != spec || actual.bytes.size() != reference.bytes.size())
    return {.verdict = Verdict::Mismatch,
            .message = concat("the type is ", actual.spec.str(),
                              ", but the reference's is ", spec.str())};

  bool isExact = isInteger(spec.elementType);
  double bound =
      isExact ? 0 : tolerance.value_or(getTolerance(spec.elementType));
  // A short row's median would be little more than the element itself.
  constexpr int64_t minRowLength = 8;
  bool hasRows =
      byRow && spec.shape.size() > 1 && spec.shape.back() >= minRowLength;
  Findings findings = compareElements(actual, reference, bound,
                                      hasRows ? spec.shape.back() : 0);
  Comparison result{Verdict::Match, findings.numMismatches, findings.maxError,
                    bound};
  std::string errors =
      isExact ? ""
              : concat(" (largest error ", formatDigits(result.maxError, 2),
                       ", tolerance ", formatDigits(bound, 3), ")");
  uint64_t numValues =
      reference.bytes.size() / getInfo(spec.elementType).getComponentBytes();

  if (result.numMismatches) {
    result.verdict = Verdict::Mismatch;
    result.message = concat(
        result.numMismatches, " of ", numValues, " values differ", errors,
        "; the first, at ", formatPosition(spec.shape, findings.firstIndex),
        ", is ", findings.actual, " instead of ", findings.expected);
  } else if (!findings.hasEvidence && numValues) {
    result.verdict = Verdict::Inconclusive;
    result.message = "the reference has no finite, non-zero value, so agreeing "
                     "with it proves nothing";
  } else {
    result.message = concat("all ", numValues, " values agree", errors);
  }
  return result;
}

} // namespace autosched::runtime
