"""llama-model.py WORK OUT: downloads SmolLM2-135M-Instruct into WORK, and writes it to OUT as GGUF.

llama.cpp's own converter needs PyTorch, which is many times the size of this model.
"""
import hashlib
import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import snapshot_download

WEIGHTS_SHA256 = "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"

work, out = sys.argv[1:]
folder = Path(snapshot_download(
    "HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=Path(work, "model"),
    allow_patterns=["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]))
weights = (folder / "model.safetensors").read_bytes()
digest = hashlib.sha256(weights).hexdigest()
if digest != WEIGHTS_SHA256:
    sys.exit(f"the model's weights have the SHA-256 {digest}, not the pinned {WEIGHTS_SHA256}")
config = json.loads((folder / "config.json").read_text())
heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

writer = gguf.GGUFWriter(out, "llama")
writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
writer.add_block_count(config["num_hidden_layers"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_head_count(heads["q_proj"])
writer.add_head_count_kv(heads["k_proj"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

tokenizer = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))
tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

# A safetensors file is the length of a JSON header, the header, and the numbers: here the upper halves of float32s.
start = 8 + int.from_bytes(weights[:8], "little")
header = json.loads(weights[8:start])
header.pop("__metadata__", None)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for name, entry in header.items():
    begin, end = entry["data_offsets"]
    halves = numpy.frombuffer(weights[start + begin:start + end], "<u2")
    tensor = (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])
    count = heads.get(name.split(".")[-2])
    if count:  # llama.cpp rotates neighbouring rows of a head, where the original pairs its two halves
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    kind = gguf.GGMLQuantizationType.Q8_0 if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
    writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
