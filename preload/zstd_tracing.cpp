// zstd calls these if anything in the process defines them. Defining them here keeps our private copy from calling
// into a program that traces its own.

extern "C" {
unsigned long long ZSTD_trace_compress_begin(const void* /*context*/) {
  return 0;
}  // NOLINT(readability-identifier-naming)
void ZSTD_trace_compress_end(unsigned long long /*id*/, const void* /*trace*/) {
}  // NOLINT(readability-identifier-naming)
}
