// The weights file: a count of blocks, then each matrix as its two sizes and its floats.

#include "model.h"

#include <cmath>
#include <fstream>
#include <random>
#include <stdexcept>

namespace inference {
namespace {

constexpr std::size_t kBlocks = 8;
constexpr std::size_t kWideBlock = 5;
constexpr std::size_t kLargestSize = 1U << 14U;

template <class T>
void write(std::ofstream& file, const T* items, std::size_t count = 1) {
  file.write(reinterpret_cast<const char*>(items), static_cast<std::streamsize>(count * sizeof(T)));
}

template <class T>
void read(std::ifstream& file, T* items, std::size_t count = 1) {
  file.read(reinterpret_cast<char*>(items), static_cast<std::streamsize>(count * sizeof(T)));
  if (!file) throw std::runtime_error("the weights file is cut short");
}

std::size_t read_size(std::ifstream& file) {
  std::size_t size = 0;
  read(file, &size);
  if (size > kLargestSize) throw std::runtime_error("that is not a weights file");
  return size;
}

/// Any number of columns will do if `columns` is zero.
Matrix read_matrix(std::ifstream& file, std::size_t rows, std::size_t columns) {
  Matrix matrix{read_size(file), read_size(file)};
  if (matrix.rows != rows || (columns != 0 && matrix.columns != columns))
    throw std::runtime_error("a matrix has the wrong shape");
  read(file, matrix.values.data(), matrix.values.size());
  return matrix;
}

}  // namespace

void write_random_model(const std::string& path) {
  std::ofstream file(path, std::ios::binary);
  std::mt19937 random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same model every time
  const auto add = [&](std::size_t rows, std::size_t columns) {
    std::normal_distribution<float> weight(0, 1 / std::sqrt(static_cast<float>(rows)));
    Matrix matrix{rows, columns};
    for (float& value : matrix.values) value = weight(random);
    write(file, &rows);
    write(file, &columns);
    write(file, matrix.values.data(), matrix.values.size());
  };
  write(file, &kBlocks);
  add(kVocabulary, kWidth);
  for (std::size_t block = 0; block < kBlocks; ++block) {
    const std::size_t hidden = kWidth * (block == kWideBlock ? 16 : 4);
    add(kWidth, 3 * kWidth);
    add(kWidth, kWidth);
    add(kWidth, hidden);
    add(hidden, kWidth);
  }
  add(kWidth, kVocabulary);
  if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

Model load_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  Model model;
  model.blocks.resize(read_size(file));
  model.embedding = read_matrix(file, kVocabulary, kWidth);
  for (Block& block : model.blocks) {
    block.query_key_value = read_matrix(file, kWidth, 3 * kWidth);
    block.attention_output = read_matrix(file, kWidth, kWidth);
    block.mlp_up = read_matrix(file, kWidth, 0);
    block.mlp_down = read_matrix(file, block.mlp_up.columns, kWidth);
  }
  model.head = read_matrix(file, kWidth, kVocabulary);
  return model;
}

}  // namespace inference
