"""Embedding models with random weights."""

import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

from support.tiny_models import VOCABULARY, randomize
from support.tiny_tokenizers import tiny_encoder_tokenizer


def tiny_embedder(folder, config_class=transformers.BertConfig, pooling="mean", *later_modules):
    """Saves the model in folder/model, and returns it."""
    sizes = {"hidden_size": 96, "intermediate_size": 160, "num_attention_heads": 3, "max_position_embeddings": 130}
    config = config_class(vocab_size=VOCABULARY, num_hidden_layers=2, **sizes)
    randomize(transformers.AutoModel.from_config(config)).save_pretrained(folder / "encoder")
    tiny_encoder_tokenizer(config.model_type).save_pretrained(folder / "encoder")
    encoder = modules.Transformer(str(folder / "encoder"), max_seq_length=100)
    model = SentenceTransformer(modules=[encoder, modules.Pooling(96, pooling), *later_modules], device="cpu")
    model.save(str(folder / "model"), create_model_card=False)
    return model
