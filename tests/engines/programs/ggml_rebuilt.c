// Runs a graph twice, changes how many rows it multiplies in the way that the argument names, and runs it twice more.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <string.h>

#include "check.h"

enum { kWidth = 64, kRows = 4 };

/// Every such graph has its nodes at the same addresses, and the same shapes at both ends.
static struct ggml_cgraph* build(struct ggml_tensor* input, struct ggml_tensor* weight, int rows) {
  _Alignas(64) static char memory[1 << 20];
  struct ggml_context* nodes = ggml_init((struct ggml_init_params){sizeof memory, memory, true});
  struct ggml_cgraph* graph = ggml_new_graph(nodes);
  struct ggml_tensor* stream = ggml_sqr(nodes, input);
  stream = ggml_mul_mat(nodes, weight, ggml_view_2d(nodes, stream, kWidth, rows, stream->nb[1], 0));
  ggml_build_forward_expand(graph, ggml_sqr(nodes, ggml_sum(nodes, stream)));
  ggml_free(nodes);
  return graph;
}

static void run_twice(ggml_backend_sched_t scheduler, struct ggml_cgraph* graph) {
  for (int pass = 0; pass < 2; ++pass) CHECK(ggml_backend_sched_graph_compute(scheduler, graph) == GGML_STATUS_SUCCESS);
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  ggml_backend_t backend = ggml_backend_cpu_init();
  ggml_backend_cpu_set_n_threads(backend, 1);
  struct ggml_context* leaves = ggml_init((struct ggml_init_params){1 << 16, NULL, true});
  struct ggml_tensor* input = ggml_new_tensor_2d(leaves, GGML_TYPE_F32, kWidth, kRows);
  struct ggml_tensor* weight = ggml_set_name(ggml_new_tensor_2d(leaves, GGML_TYPE_F32, kWidth, kWidth), "only.weight");
  ggml_set_input(input);
  ggml_backend_buffer_clear(ggml_backend_alloc_ctx_tensors(leaves, backend), 0);
  ggml_backend_sched_t scheduler = ggml_backend_sched_new(&backend, NULL, 1, GGML_DEFAULT_GRAPH_SIZE, false, false);

  struct ggml_cgraph* graph = build(input, weight, kRows);
  run_twice(scheduler, graph);
  if (strcmp(arguments[1], "in place") == 0) {
    input->ne[1] = 1;
    for (int index = 0; index < ggml_graph_n_nodes(graph); ++index) ggml_graph_node(graph, index)->ne[1] = 1;
  } else {
    graph = build(input, weight, 1);
    if (strcmp(arguments[1], "reset") == 0) ggml_backend_sched_reset(scheduler);
    if (strcmp(arguments[1], "reserve") == 0) CHECK(ggml_backend_sched_reserve(scheduler, graph));
  }
  run_twice(scheduler, graph);
  return 0;
}
