/* CRC32C by the x86 instruction. For a short record, a call into a Python library costs ten times
   as much as the sum itself. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GNUC__)
#include <nmmintrin.h>

static int has_crc_instruction(void) { return __builtin_cpu_supports("sse4.2"); }

__attribute__((target("sse4.2")))
static uint32_t crc_by_instruction(const unsigned char *data, size_t count) {
    uint64_t crc = 0xFFFFFFFF, word;
    for (; count >= 8; data += 8, count -= 8) {
        memcpy(&word, data, 8);
        crc = _mm_crc32_u64(crc, word);
    }
    for (; count; data++, count--)
        crc = _mm_crc32_u8((uint32_t)crc, *data);
    return ~(uint32_t)crc;
}
#else
static int has_crc_instruction(void) { return 0; }
#define crc_by_instruction(data, count) 0
#endif
