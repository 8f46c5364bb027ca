"""conda-forge's llama.cpp, unmodified, on a model of random weights."""

import gguf
import numpy
import pytest

from support.tracing import BUILD, Report, preloaded, run, text

WIDTH, HIDDEN, BLOCKS, HEADS = 256, 768, 4, 4


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "random.gguf"
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(BLOCKS)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_token_types([gguf.TokenType.UNKNOWN, *[gguf.TokenType.CONTROL] * 2, *[gguf.TokenType.BYTE] * 256])

    shapes = {"token_embd": (len(tokens), WIDTH), "output": (len(tokens), WIDTH), "output_norm": (WIDTH,)}
    in_block = {f"attn_{part}": (WIDTH, WIDTH) for part in ("q", "k", "v", "output")}
    in_block |= {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,), "ffn_down": (WIDTH, HIDDEN)}
    in_block |= {"ffn_gate": (HIDDEN, WIDTH), "ffn_up": (HIDDEN, WIDTH)}
    shapes |= {f"blk.{block}.{name}": shape for block in range(BLOCKS) for name, shape in in_block.items()}
    dice = numpy.random.default_rng(1)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", dice.normal(0, 0.1, shape).astype(numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@pytest.mark.parametrize("mapped", [True, False])
def test_it_answers_alike_and_the_report_shows_the_model_and_the_heap(model, mapped):
    command = [BUILD / "llama/bin/llama-completion", "-m", model, "-p", "hello", "-n", "120", "--temp", "0"]
    command += ["--ignore-eos", "--threads", "2", "-no-cnv", "--mmap" if mapped else "--no-mmap"]
    plain, traced = run(*command), run(*command, env=preloaded("capture"))
    assert (plain.returncode, traced.returncode) == (0, 0), (plain.stderr, traced.stderr)
    # Its logging thread races with its exit, which can drop or repeat the last tokens.
    assert len(plain.stdout) > 100 and traced.stdout[:100] == plain.stdout[:100]

    report = Report("capture")
    assert report.summary["complete"] and not report.codes("warning")
    size = model.stat().st_size
    if mapped:
        assert report.file(model)["mapped_bytes"] == size
    else:
        assert report.file(model)["read_bytes"] == pytest.approx(size, rel=0.01)
    host = report.row("memory", space="host")
    assert host["allocations"] > 1000 and host["peak_bytes"] > (100_000 if mapped else size)

    screen = text("report", "capture")
    assert "random.gguf" in screen and "heap: peak" in screen
