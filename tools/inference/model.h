#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace inference {

constexpr std::size_t kVocabulary = 256;  // one token for each byte
constexpr std::size_t kWidth = 128;
constexpr std::size_t kHeads = 4;

struct Matrix {
  const float* row(std::size_t index) const { return &values[index * columns]; }
  float* row(std::size_t index) { return &values[index * columns]; }

  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> values = std::vector<float>(rows * columns);
};

struct Block {
  Matrix query_key_value;
  Matrix attention_output;
  Matrix mlp_up;
  Matrix mlp_down;
};

struct Model {
  Matrix embedding;
  std::vector<Block> blocks;
  Matrix head;
};

/// Writes a model of random weights, in which one block's MLP is four times as wide as the others'.
void write_random_model(const std::string& path);

Model load_model(const std::string& path);

}  // namespace inference
