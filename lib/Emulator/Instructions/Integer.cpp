//===- Integer.cpp - Integer opcodes of the vector ALU --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

#include <algorithm>

using llvm::Twine;

namespace autosched::emulator {

template <typename T>
static T saturate(I64 value) {
  return std::clamp<I64>(value, std::numeric_limits<T>::min(),
                         std::numeric_limits<T>::max());
}

/// The low 24 bits, extended as `T` says.
template <typename T>
static T low24(T value) {
  return T(U32(value) << 8) >> 8;
}

static void addMoves(OpcodeTable &table) {
  VectorOpcode move = lanewise([](U32 a) { return a; });
  for (const char *mnemonic : {"v_mov_b32", "v_accvgpr_read_b32",
                               "v_accvgpr_write_b32", "v_accvgpr_mov_b32"})
    table.add(mnemonic, move);
  table.add("v_movrels_b32", move.with(IndexesSource));
  table.add("v_movreld_b32", move.with(IndexesDestination));
  table.add("v_movrelsd_b32", move.with(IndexesSource | IndexesDestination));
  table.add("v_mov_b64", lanewise([](U64 a) { return a; }));
  table.add("v_cndmask_b32",
            lanewise([](U32 a, U32 b, bool c) { return c ? b : a; }));
  table.add("v_mov_b16", lanewise([](U16 a) { return a; }));
  table.add("v_cndmask_b16",
            lanewise([](U16 a, U16 b, bool c) { return c ? b : a; }));
  table.add("v_pk_mov_b32", move.with(MovesPair));
}

/// Adds `v_add`, `v_sub` and `v_subrev`, which wrap unless they have `clamp`.
template <typename T>
static void addSums(OpcodeTable &table, const Twine &type, unsigned form) {
  using Bits = BitsOf<T>;
  VectorOpcode add =
      lanewise([](Bits a, Bits b) -> Bits {
        return a + b;
      }).saturatingAs(serial([](T a, T b) { return saturate<T>(I64(a) + b); }));
  VectorOpcode subtract =
      lanewise([](Bits a, Bits b) -> Bits {
        return a - b;
      }).saturatingAs(serial([](T a, T b) { return saturate<T>(I64(a) - b); }));
  table.add("v_add" + type, add.with(form));
  table.add("v_sub" + type, subtract.with(form));
  if constexpr (std::is_unsigned_v<T>)
    table.add("v_subrev" + type, lanewise([](T a, T b) -> T {
                                   return b - a;
                                 }).saturatingAs(serial([](T a, T b) {
      return saturate<T>(I64(b) - a);
    })));
  if constexpr (sizeof(T) == 2) {
    table.add("v_pk_add" + type, add.with(Packed));
    table.add("v_pk_sub" + type, subtract.with(Packed));
  }
}

static Flagged<U32> addWithCarry(U32 a, U32 b, bool carry) {
  U32 sum = a + b + carry;
  return {sum, carry ? sum <= a : sum < a};
}

static Flagged<U32> subtractWithBorrow(U32 a, U32 b, bool borrow) {
  return {a - b - borrow, borrow ? a <= b : a < b};
}

static void addCarryChains(OpcodeTable &table) {
  std::string type = table.family.carrylessAdd ? "_co_u32" : "_u32";
  table.add("v_add" + type, lanewise([](U32 a, U32 b) {
                              return addWithCarry(a, b, false);
                            }).saturatingAs(serial([](U32 a, U32 b) {
    return Flagged{saturate<U32>(I64(a) + b), a + b < a};
  })));
  table.add("v_sub" + type, lanewise([](U32 a, U32 b) {
                              return subtractWithBorrow(a, b, false);
                            }).saturatingAs(serial([](U32 a, U32 b) {
    return Flagged{saturate<U32>(I64(a) - b), a < b};
  })));
  table.add("v_subrev" + type, lanewise([](U32 a, U32 b) {
                                 return subtractWithBorrow(b, a, false);
                               }).saturatingAs(serial([](U32 a, U32 b) {
    return Flagged{saturate<U32>(I64(b) - a), b < a};
  })));
  table.add("v_addc" + type, lanewise([](U32 a, U32 b, bool c) {
              return addWithCarry(a, b, c);
            }));
  table.add("v_subb" + type, lanewise([](U32 a, U32 b, bool c) {
              return subtractWithBorrow(a, b, c);
            }));
  table.add("v_subbrev" + type, lanewise([](U32 a, U32 b, bool c) {
              return subtractWithBorrow(b, a, c);
            }));
}

template <typename T>
static void addExtrema(OpcodeTable &table, const Twine &type) {
  VectorOpcode minimum = lanewise([](T a, T b) { return a < b ? a : b; });
  VectorOpcode maximum = lanewise([](T a, T b) { return a < b ? b : a; });
  table.add("v_min" + type, minimum);
  table.add("v_max" + type, maximum);
  if constexpr (sizeof(T) == 2) {
    table.add("v_pk_min" + type, minimum.with(Packed));
    table.add("v_pk_max" + type, maximum.with(Packed));
  }
  unsigned form = sizeof(T) == 2 ? SelectsHalves : Plain;
  table.add("v_min3" + type, serial([](T a, T b, T c) {
                               return std::min({a, b, c});
                             }).with(form));
  table.add("v_max3" + type, serial([](T a, T b, T c) {
                               return std::max({a, b, c});
                             }).with(form));
  if constexpr (sizeof(T) == 4) {
    table.add("v_minmax" + type, serial([](T a, T b, T c) {
                return std::max(std::min(a, b), c);
              }));
    table.add("v_maxmin" + type, serial([](T a, T b, T c) {
                return std::min(std::max(a, b), c);
              }));
  }
  table.add("v_med3" + type, serial([](T a, T b, T c) {
                               return std::max(std::min(a, b),
                                               std::min(std::max(a, b), c));
                             }).with(form));
}

/// Adds the products of 32-bit `T` and of its 16-bit kind; `sign` is "i" or
/// "u".
template <typename T, typename Short>
static void addProducts(OpcodeTable &table, const std::string &sign) {
  std::string wide = "_" + sign + "32", narrow = "_" + sign + "16";
  std::string from24 = wide + "_" + sign + "24";
  table.add("v_mul_hi" + wide,
            lanewise([](T a, T b) -> U32 { return U64(a) * U64(b) >> 32; }));
  table.add("v_mul" + from24,
            lanewise([](T a, T b) { return U32(low24(a)) * U32(low24(b)); }));
  table.add("v_mul_hi" + from24, lanewise([](T a, T b) -> U32 {
              return U64(low24(a)) * U64(low24(b)) >> 32;
            }));
  table.add("v_mad" + from24, lanewise([](T a, T b, U32 c) {
                                return U32(low24(a)) * U32(low24(b)) + c;
                              }).saturatingAs(serial([](T a, T b, T c) {
    return saturate<T>(I64(low24(a)) * low24(b) + c);
  })));
  table.add("v_mad" + wide + narrow, serial([](Short a, Short b, U32 c) {
                                       return U32(a) * U32(b) + c;
                                     }).with(SelectsHalves));

  using Long = std::conditional_t<std::is_signed_v<T>, I64, U64>;
  table.add("v_mad_" + sign + "64" + wide, lanewise([](T a, T b, Long c) {
              U64 product = U64(a) * U64(b), sum = product + c;
              // The flag is bit 64 of the exact sum.
              return Flagged{sum, (sum < product) !=
                                      ((Long(product) < 0) != (c < 0))};
            }));

  VectorOpcode multiplyAdd =
      lanewise([](Short a, Short b, Short c) -> Short {
        return U32(a) * U32(b) + c;
      }).saturatingAs(serial([](Short a, Short b, Short c) {
        return saturate<Short>(I64(a) * b + c);
      }));
  table.add(
      "v_mad" + narrow,
      multiplyAdd.with(table.family.keepsOtherHalf ? SelectsHalves : Plain));
  table.add("v_mad_legacy" + narrow, multiplyAdd);
  table.add("v_pk_mad" + narrow, multiplyAdd.with(Packed));
}

/// Sums the products of the `Bits`-wide elements of `a` and `b`.
template <unsigned Bits, typename T>
static I64 dot(T a, T b) {
  I64 sum = 0;
  for (unsigned offset = 0; offset < 32; offset += Bits)
    sum += I64(extractBits(a, offset, Bits)) * extractBits(b, offset, Bits);
  return sum;
}

template <unsigned Bits, typename T>
static void addDot(OpcodeTable &table) {
  std::string sign = std::is_signed_v<T> ? "_i" : "_u";
  std::string name = "v_dot" + std::to_string(32 / Bits);
  std::string types = sign + "32" + sign + std::to_string(Bits);
  VectorOpcode opcode = lanewise([](T a, T b, T c) -> U32 {
                          return dot<Bits>(a, b) + c;
                        }).saturatingAs(serial([](T a, T b, T c) {
    return saturate<T>(dot<Bits>(a, b) + c);
  }));
  table.add(name + types, opcode);
  table.add(name + "c" + types, opcode.with(Accumulates));
}

/// Bits 0 and 1 of `signs` tell whether the elements of `a` and `b` are signed.
template <unsigned Bits>
static I64 dotWithSigns(U32 a, U32 b, U32 signs) {
  auto extract = [](U32 word, unsigned offset, bool isSigned) -> I64 {
    return isSigned ? I64(extractBits<I32>(word, offset, Bits))
                    : extractBits(word, offset, Bits);
  };
  I64 sum = 0;
  for (unsigned offset = 0; offset < 32; offset += Bits)
    sum += extract(a, offset, signs & 1) * extract(b, offset, signs & 2);
  return sum;
}

template <unsigned Bits>
static void addMixedSignDot(OpcodeTable &table) {
  VectorOpcode wrapping = serial([](U32 a, U32 b, I32 c, U32 signs) -> U32 {
    return dotWithSigns<Bits>(a, b, signs) + c;
  });
  VectorOpcode saturating = serial([](U32 a, U32 b, I32 c, U32 signs) {
    return saturate<I32>(dotWithSigns<Bits>(a, b, signs) + c);
  });
  table.add("v_dot" + Twine(32 / Bits) + "_i32_iu" + Twine(Bits),
            wrapping.saturatingAs(saturating).with(ReadsSigns));
}

/// Adds the three shifts of one width. The amount comes first.
template <typename T>
static void addShifts(OpcodeTable &table) {
  using Signed = std::make_signed_t<T>;
  using Amount = std::conditional_t<sizeof(T) == 2, U16, U32>;
  auto add = [&](const std::string &name, const VectorOpcode &opcode) {
    table.add("v_" + name + Twine(bitWidth<T>), opcode);
    if (sizeof(T) == 2)
      table.add("v_pk_" + name + "16", opcode.with(Packed));
  };
  add("lshlrev_b", lanewise([](Amount n, T a) { return shiftLeft(a, n); }));
  add("lshrrev_b", lanewise([](Amount n, T a) { return shiftRight(a, n); }));
  add("ashrrev_i",
      lanewise([](Amount n, Signed a) { return shiftRight(a, n); }));
}

/// Selectors 0 to 7 pick a byte, 8 to 11 spread the sign of a half, and the
/// others give 0x00 (12) or 0xff.
static U32 permuteBytes(U32 high, U32 low, U32 selectors) {
  U32 result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    U32 selector = selectors >> shift & 0xff;
    U32 byte = shiftRight(selector & 4 ? high : low, selector * 8);
    U32 sign = -(shiftRight(selector & 2 ? high : low, selector * 16 + 15) & 1);
    U32 value = selector < 8     ? byte
                : selector < 12  ? sign
                : selector == 12 ? 0
                                 : ~0u;
    result |= (value & 0xff) << shift;
  }
  return result;
}

template <unsigned Bits>
static U32 sumOfDifferences(U32 a, U32 b, U32 sum) {
  for (unsigned offset = 0; offset < 32; offset += Bits)
    sum += std::abs(I64(extractBits(a, offset, Bits)) -
                    extractBits(b, offset, Bits));
  return sum;
}

/// Bit 4a + 2b + c of `truths` is the result for the bits a, b and c.
template <typename T>
[[gnu::always_inline]] static inline T lookUpBits(T a, T b, T c, U32 truths) {
  T result = 0;
#pragma GCC unroll 8
  for (unsigned row = 0; row < 8; ++row)
    result |= -(truths >> row & 1) & (row & 4 ? a : ~a) & (row & 2 ? b : ~b) &
              (row & 1 ? c : ~c);
  return result;
}

template <typename T>
static void addLogic(OpcodeTable &table, const Twine &type) {
  table.add("v_not" + type, lanewise([](T a) -> T { return ~a; }));
  table.add("v_and" + type, lanewise([](T a, T b) -> T { return a & b; }));
  table.add("v_or" + type, lanewise([](T a, T b) -> T { return a | b; }));
  table.add("v_xor" + type, lanewise([](T a, T b) -> T { return a ^ b; }));
  table.add(
      "v_bitop3" + type,
      lanewise([](T a, T b, T c, U32 truths) {
        return lookUpBits(a, b, c, truths);
      }).with(ReadsTruthTable | (sizeof(T) == 2 ? SelectsHalves : Plain)));
}

/// Shifts two values, and packs them as saturated bytes.
template <typename Byte>
static VectorOpcode shiftAndPack() {
  return serial([](I32 a, I32 b, U32 n) -> U16 {
           return uint8_t(saturate<Byte>(shiftRight(a, n))) |
                  uint8_t(saturate<Byte>(shiftRight(b, n))) << 8;
         })
      .with(SelectsHalves);
}

static void addBitwise(OpcodeTable &table) {
  addLogic<U16>(table, "_b16");
  addLogic<U32>(table, "_b32");
  table.add("v_xor3_b32",
            lanewise([](U32 a, U32 b, U32 c) { return a ^ b ^ c; }));
  table.add("v_xnor_b32", serial([](U32 a, U32 b) { return ~(a ^ b); }));
  table.add("v_or3_b32",
            lanewise([](U32 a, U32 b, U32 c) { return a | b | c; }));
  table.add("v_and_or_b32",
            lanewise([](U32 a, U32 b, U32 c) { return (a & b) | c; }));
  table.add("v_lshl_or_b32",
            lanewise([](U32 a, U32 n, U32 c) { return shiftLeft(a, n) | c; }));
  table.add("v_bfi_b32", lanewise([](U32 mask, U32 a, U32 b) {
              return (mask & a) | (~mask & b);
            }));
  table.add("v_bfe_u32", lanewise([](U32 a, U32 offset, U32 width) {
              return extractBits(a, offset, width % 32);
            }));
  table.add("v_bfe_i32", lanewise([](I32 a, U32 offset, U32 width) {
              return extractBits(a, offset, width % 32);
            }));
  table.add("v_bfm_b32", serial([](U32 width, U32 offset) {
              return makeBitMask<U32>(width, offset);
            }));
  table.add("v_bfrev_b32",
            lanewise([](U32 a) { return llvm::reverseBits(a); }));
  table.add("v_bcnt_u32_b32",
            serial([](U32 a, U32 b) { return llvm::popcount(a) + b; }));
  table.add("v_ffbl_b32", serial([](U32 a) { return findLowestOne(a); }));
  table.add("v_ffbh_u32", serial([](U32 a) { return countLeadingZeros(a); }));
  table.add("v_ffbh_i32",
            serial([](I32 a) { return countLeadingSignBits(a); }));
  table.add("v_alignbit_b32", lanewise([](U32 a, U32 b, U32 n) -> U32 {
              return (U64(a) << 32 | b) >> n % 32;
            }));
  table.add("v_alignbyte_b32", serial([](U32 a, U32 b, U32 n) -> U32 {
              return (U64(a) << 32 | b) >> n % 4 * 8;
            }));
  table.add("v_perm_b32", lanewise([](U32 a, U32 b, U32 c) {
              return permuteBytes(a, b, c);
            }));
}

static void addCompoundArithmetic(OpcodeTable &table) {
  table.add("v_add3_u32",
            lanewise([](U32 a, U32 b, U32 c) { return a + b + c; }));
  table.add("v_xad_u32",
            lanewise([](U32 a, U32 b, U32 c) { return (a ^ b) + c; }));
  table.add("v_lshl_add_u32",
            lanewise([](U32 a, U32 n, U32 c) { return shiftLeft(a, n) + c; }));
  table.add("v_add_lshl_u32",
            lanewise([](U32 a, U32 b, U32 n) { return shiftLeft(a + b, n); }));
  table.add("v_lshl_add_u64",
            lanewise([](U64 a, U32 n, U64 c) { return (a << n % 8) + c; }));
  table.add("v_sad_u8", serial([](U32 a, U32 b, U32 c) {
              return sumOfDifferences<8>(a, b, c);
            }));
  table.add("v_sad_u16", serial([](U32 a, U32 b, U32 c) {
              return sumOfDifferences<16>(a, b, c);
            }));
  table.add("v_sad_u32", serial([](U32 a, U32 b, U32 c) {
              return sumOfDifferences<32>(a, b, c);
            }));
  table.add("v_cvt_pk_i16_i32", serial([](I32 a, I32 b) {
              return U16(saturate<I16>(a)) | U32(saturate<I16>(b)) << 16;
            }));
  table.add("v_cvt_pk_u16_u32", serial([](U32 a, U32 b) {
              return saturate<U16>(a) | U32(saturate<U16>(b)) << 16;
            }));
  table.add("v_ashr_pk_i8_i32", shiftAndPack<int8_t>());
  table.add("v_ashr_pk_u8_i32", shiftAndPack<uint8_t>());
  table.add("v_sat_pk_u8_i16", serial([](I32 a) -> U32 {
              return saturate<uint8_t>(I16(a)) | saturate<uint8_t>(a >> 16)
                                                     << 8;
            }));
}

void addIntegerOpcodes(OpcodeTable &table) {
  addMoves(table);
  addBitwise(table);
  addCompoundArithmetic(table);
  addCarryChains(table);
  if (table.family.carrylessAdd)
    addSums<U32>(table, "_u32", Plain);
  addSums<I32>(table, "_i32", Plain);
  addSums<U16>(table, "_u16", Plain);
  addSums<I16>(table, "_i16", SelectsHalves);
  addExtrema<U32>(table, "_u32");
  addExtrema<I32>(table, "_i32");
  addExtrema<U16>(table, "_u16");
  addExtrema<I16>(table, "_i16");
  addShifts<U16>(table);
  addShifts<U32>(table);
  addShifts<U64>(table);

  VectorOpcode multiplyShort =
      lanewise([](U16 a, U16 b) -> U16 { return U32(a) * b; });
  table.add("v_mul_lo_u16", multiplyShort);
  table.add("v_pk_mul_lo_u16", multiplyShort.with(Packed));
  table.add("v_mul_lo_u32", lanewise([](U32 a, U32 b) { return a * b; }));
  addProducts<U32, U16>(table, "u");
  addProducts<I32, I16>(table, "i");
  addDot<16, I32>(table);
  addDot<16, U32>(table);
  addDot<8, I32>(table);
  addDot<8, U32>(table);
  addDot<4, I32>(table);
  addDot<4, U32>(table);
  addMixedSignDot<8>(table);
  addMixedSignDot<4>(table);
}

} // namespace autosched::emulator
