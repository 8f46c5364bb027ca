// One range for each argument.
#include <nvtx3/nvToolsExt.h>

int main(int count, char** arguments) {
  for (int index = 1; index < count; ++index) {
    nvtxRangePushA(arguments[index]);
    nvtxRangePop();
  }
}
