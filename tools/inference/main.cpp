// A small transformer that predicts the next byte of each request's prompt. It has two faults for a profiler to find:
// one block is far wider than the rest (see model.cpp), and each request leaks its logits.

#include <algorithm>
#include <iostream>
#include <string>

#include "range.h"
#include "transformer.h"

namespace inference {
namespace {

struct Server {
  /// Keeps the last request's logits, for debugging, and forgets to free those of the one before.
  void remember_logits(const std::vector<float>& logits) {
    last_logits = new float[logits.size()];
    std::ranges::copy(logits, last_logits);
  }

  std::size_t serve(const std::string& prompt) {
    const Range range("request");
    remember_logits(forward(model, prompt));
    return std::max_element(last_logits, last_logits + kVocabulary) - last_logits;
  }

  Model model;
  float* last_logits = nullptr;
};

Model load(const std::string& path) {
  const Range range("load");
  return load_model(path);
}

int run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == "--make-weights") {
    write_random_model(arguments[1]);
    return 0;
  }
  if (arguments.empty() || arguments.size() > 2) {
    std::cerr << "usage: inference WEIGHTS [REQUESTS]\n       inference --make-weights WEIGHTS\n";
    return 2;
  }
  const int requests = arguments.size() == 2 ? std::stoi(arguments[1]) : 40;
  Server server{load(arguments[0])};
  std::size_t checksum = 0;
  for (int request = 0; request < requests; ++request) {
    checksum = checksum * 31 + server.serve("What follows the number " + std::to_string(1000 + request * 37));
  }
  std::cout << "served " << requests << " requests; checksum of the answers " << std::hex << checksum << '\n';
  return 0;
}

}  // namespace
}  // namespace inference

int main(int argc, char** argv) {
  try {
    return inference::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "inference: " << error.what() << '\n';
    return 1;
  }
}
