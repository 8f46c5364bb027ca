#include "transformer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "range.h"

namespace inference {
namespace {

void add_scaled(float* out, const float* in, float scale, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) out[index] += scale * in[index];
}

void add_product(Matrix& out, const Matrix& left, const Matrix& right) {
  for (std::size_t row = 0; row < left.rows; ++row) {
    for (std::size_t inner = 0; inner < left.columns; ++inner)
      add_scaled(out.row(row), right.row(inner), left.row(row)[inner], right.columns);
  }
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  Matrix product{left.rows, right.columns};
  add_product(product, left, right);
  return product;
}

Matrix rms_norm(Matrix states) {
  for (std::size_t row = 0; row < states.rows; ++row) {
    float* values = states.row(row);
    const float scale = 1 / std::sqrt(std::inner_product(values, values + kWidth, values, 0.0F) / kWidth + 1e-5F);
    std::for_each(values, values + kWidth, [scale](float& value) { value *= scale; });
  }
  return states;
}

void softmax(std::vector<float>& scores) {
  const float highest = std::ranges::max(scores);
  for (float& score : scores) score = std::exp(score - highest);
  const float sum = std::accumulate(scores.begin(), scores.end(), 0.0F);
  for (float& score : scores) score /= sum;
}

Matrix embed(const Model& model, std::string_view prompt) {
  const Range range("embed");
  Matrix states{prompt.size(), kWidth};
  for (std::size_t position = 0; position < prompt.size(); ++position) {
    const float* token = model.embedding.row(static_cast<unsigned char>(prompt[position]));
    for (std::size_t index = 0; index < kWidth; ++index) {
      const float angle = static_cast<float>(position) * std::pow(1e-4F, static_cast<float>(index) / kWidth);
      states.row(position)[index] = token[index] + 0.05F * (index % 2 == 0 ? std::sin(angle) : std::cos(angle));
    }
  }
  return states;
}

void attention(const Block& block, Matrix& states) {
  const Range range("attention");
  constexpr std::size_t kHeadWidth = kWidth / kHeads;
  const Matrix projected = multiply(rms_norm(states), block.query_key_value);
  Matrix mixed{states.rows, kWidth};
  std::vector<float> scores;
  for (std::size_t token = 0; token < states.rows; ++token) {
    scores.resize(token + 1);  // causal
    for (std::size_t head = 0; head < kWidth; head += kHeadWidth) {
      const float* query = projected.row(token) + head;
      for (std::size_t past = 0; past <= token; ++past) {
        scores[past] = std::inner_product(query, query + kHeadWidth, projected.row(past) + kWidth + head, 0.0F) /
                       std::sqrt(float{kHeadWidth});
      }
      softmax(scores);
      for (std::size_t past = 0; past <= token; ++past) {
        add_scaled(mixed.row(token) + head, projected.row(past) + 2 * kWidth + head, scores[past], kHeadWidth);
      }
    }
  }
  add_product(states, mixed, block.attention_output);
}

void mlp(const Block& block, Matrix& states) {
  const Range range("mlp");
  Matrix hidden = multiply(rms_norm(states), block.mlp_up);
  for (float& value : hidden.values) value /= 1 + std::exp(-value);  // SiLU
  add_product(states, hidden, block.mlp_down);
}

}  // namespace

std::vector<float> forward(const Model& model, std::string_view prompt) {
  Matrix states = embed(model, prompt);
  for (std::size_t index = 0; index < model.blocks.size(); ++index) {
    const Range range("layer." + std::to_string(index));
    attention(model.blocks[index], states);
    mlp(model.blocks[index], states);
  }
  const Range range("head");
  Matrix last{1, kWidth};
  std::copy_n(states.row(states.rows - 1), kWidth, last.row(0));
  return multiply(rms_norm(last), model.head).values;
}

}  // namespace inference
