// Conversions to bfloat that LLVM calls on x86, and that libgcc lacks before
// GCC 13.

#include <math.h>
#include <stdint.h>
#include <string.h>

// The result is returned in the register of an f16.
_Float16 __truncsfbf2(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof(bits));
  uint16_t rounded =
      isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  _Float16 result;
  memcpy(&result, &rounded, sizeof(result));
  return result;
}

// Rounding to odd first keeps the second rounding exact.
_Float16 __truncdfbf2(double value) {
  float nearest = value;
  uint32_t bits;
  memcpy(&bits, &nearest, sizeof(bits));
  if (nearest != value && !isnan(value))
    bits = (bits - (fabs(nearest) > fabs(value))) | 1;
  memcpy(&nearest, &bits, sizeof(bits));
  return __truncsfbf2(nearest);
}
