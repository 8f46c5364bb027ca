// Private copies of the functions that compilers call on their own. libc's can be intercepted, as a sanitizer does,
// which would run someone else's code under our locks.

#include <cstddef>

#include "preload/sys/processor.h"

extern "C" {

void* own_memcpy(void* to, const void* from, std::size_t size) asm("memcpy");
void* own_memcpy(void* to, const void* from, std::size_t size) {
  layertrace::sys::copy_upwards(to, from, size);
  return to;
}

void* own_memmove(void* to, const void* from, std::size_t size) asm("memmove");
void* own_memmove(void* to, const void* from, std::size_t size) {
  auto* out = static_cast<volatile char*>(to);  // volatile, or the loop would become a call of memmove
  const auto* in = static_cast<const char*>(from);
  if (out <= in || out >= in + size) return own_memcpy(to, from, size);
  while (size-- > 0) out[size] = in[size];
  return to;
}

void* own_memset(void* to, int value, std::size_t size) asm("memset");
void* own_memset(void* to, int value, std::size_t size) {
  layertrace::sys::fill_bytes(to, value, size);
  return to;
}

int own_memcmp(const unsigned char* left, const unsigned char* right, std::size_t size) asm("memcmp");
int own_memcmp(const unsigned char* left, const unsigned char* right, std::size_t size) {
  for (std::size_t index = 0; index < size; ++index) {
    if (left[index] != right[index]) return left[index] - right[index];
  }
  return 0;
}

const char* own_memchr(const char* bytes, int value, std::size_t size) asm("memchr");
const char* own_memchr(const char* bytes, int value, std::size_t size) {
  for (; size > 0; --size, ++bytes) {
    if (*bytes == static_cast<char>(value)) return bytes;
  }
  return nullptr;
}

std::size_t own_strlen(const volatile char* text) asm("strlen");
std::size_t own_strlen(const volatile char* text) {
  std::size_t size = 0;
  while (text[size] != '\0') ++size;
  return size;
}

}  // extern "C"
