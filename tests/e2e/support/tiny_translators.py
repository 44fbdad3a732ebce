"""Small random encoder-decoder models with real SentencePiece files, laid out as each family's are on the hub."""

import functools
import io
import json
import re

import sentencepiece
import torch
import transformers
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

from support.corpus import english_text

PIECES = 400
POSITIONS = 96
LIMIT = 14
SIZES = {"d_model": 64, "max_position_embeddings": POSITIONS, "encoder_layers": 2, "decoder_layers": 2} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in (("attention_heads", 2), ("ffn_dim", 96))
}
T5_SIZES = {"d_model": 64, "d_kv": 16, "num_heads": 3, "d_ff": 96, "num_layers": 2, "n_positions": POSITIONS}


@functools.cache
def sentences():
    """Real sentences of mixed lengths, which no splitter would divide."""
    found = re.split(r"(?<=[a-z]\.) (?=[A-Z])|\n", english_text())
    return [sentence for sentence in found if re.fullmatch(r"[A-Z][a-zA-Z ,()-]{12,140}[a-z]{3}\.", sentence)]


@functools.cache
def train(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*sentences(), "Größe 0123456789 X: & < > \" ' ? !"]),
        model_writer=model,
        vocab_size=PIECES,
        character_coverage=1,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return model.getvalue(), [processor.id_to_piece(i) for i in range(PIECES)]


def write_json(path, value):
    path.write_text(json.dumps(value))


def numbered(tokens):
    return {token: i for i, token in enumerate(tokens)}


class TinyTranslator:
    """`options` are weft's for the languages; `prefix` and `generation` tell transformers the same."""

    def __init__(self, name, folder):
        self.folder, self.options, self.prefix, self.generation = folder, [], "", {}
        torch.manual_seed(1)
        self.model = getattr(self, name.replace("-", "_"))().eval()
        self.randomize()
        self.model.generation_config.max_length = LIMIT + 1
        self.save(as_pickle=name.startswith("marian"))

    def source_ids(self, line):
        if self.prefix.startswith("<2"):  # MADLAD was trained with the space that SentencePiece puts before its tag.
            return [self.tokenizer.convert_tokens_to_ids("▁"), *self.tokenizer(self.prefix + line).input_ids]
        return self.tokenizer(self.prefix + line).input_ids

    def randomize(self):
        """Gives every bias and gain a part, and makes the output depend on the source and end at various lengths."""
        config = self.model.config
        with torch.no_grad():
            for name, weight in self.model.named_parameters():
                if weight.ndim == 1:
                    weight.copy_(0.1 * torch.randn_like(weight) + name.endswith("weight"))
                elif "relative" in name:
                    weight.normal_()
                elif weight.requires_grad and (config.model_type != "t5" or ".q." not in name):
                    weight.normal_(std=0.06 if re.search(r"out_proj|fc2|\.w?o\.", name) else 0.2)
            if hasattr(self.model, "final_logits_bias"):
                self.model.final_logits_bias.normal_(std=0.1)
            self.vary_outputs()
            self.vary_lengths()
            if config.model_type == "marian":
                self.model.get_decoder().embed_tokens.weight[config.pad_token_id] = 0

    def vary_outputs(self):
        """Otherwise a tied head repeats its input, or a few tokens win whatever the source is."""
        decoder = self.model.get_decoder()
        is_t5 = self.model.config.model_type == "t5"
        norm = (
            decoder.final_layer_norm if is_t5 else getattr(decoder, "layer_norm", decoder.layers[-1].final_layer_norm)
        )
        norm.weight[::2] *= -1
        if is_t5:
            norm.weight *= 1 + 7 * self.model.config.scale_decoder_outputs
        else:
            sources, targets = torch.randint(4, 300, (2, 16, LIMIT))
            norm.bias -= self.model.model(input_ids=sources, decoder_input_ids=targets).last_hidden_state.mean((0, 1))

    def vary_lengths(self):
        """Moves the stop token toward the decoder's usual state until a third of some searches end early."""
        sources = torch.tensor(
            [self.source_ids(line)[-16:] for line in [line for line in sentences() if len(line) > 100][:12]]
        )
        head, stop = self.model.lm_head, self.model.config.eos_token_id
        states = []
        with head.register_forward_pre_hook(lambda _, inputs: states.append(inputs[0])):
            for _ in range(12):
                rows = self.model.generate(sources, max_new_tokens=LIMIT, num_beams=2, **self.generation)
                if (rows[:, 1:-1] == stop).any(1).float().mean() > 0.33:
                    break
                late = torch.cat(states[-LIMIT // 2 :]).mean((0, 1))
                head.weight[stop] += 1.5 * late / late.square().sum()

    def save(self, as_pickle=False):
        self.model.save_pretrained(self.folder)
        if as_pickle:
            (self.folder / "model.safetensors").unlink()
            weights = self.model.state_dict()
            if not self.model.model.encoder.embed_positions.weight.requires_grad:
                weights = {name: weight for name, weight in weights.items() if "embed_positions" not in name}
            torch.save(weights, self.folder / "pytorch_model.bin")

    def marian(self, tags=(), target=None, **settings):
        model, pieces = train()
        for name in ("source.spm", "target.spm"):
            (self.folder / name).write_bytes(model)
        # In another order than the .spm file's, and without one of its pieces.
        tokens = ["</s>", "<unk>", *sorted(set(pieces[3:]) - {"ö"}), *tags, "<pad>"]
        write_json(self.folder / "vocab.json", numbered(tokens))
        languages = {"source_lang": "en", "target_lang": "roa" if tags else "de", "separate_vocabs": bool(target)}
        write_json(self.folder / "tokenizer_config.json", languages)
        if target:
            write_json(self.folder / "target_vocab.json", numbered(target(tokens)))
        self.tokenizer = transformers.MarianTokenizer.from_pretrained(self.folder)
        pad = len(tokens) - 1
        special = {"pad_token_id": pad, "decoder_start_token_id": pad, "vocab_size": len(tokens)}
        config = transformers.MarianConfig(
            **SIZES | special | {"scale_embedding": True, "activation_function": "swish"} | settings
        )
        model = transformers.MarianMTModel(config)
        model.generation_config.update(bad_words_ids=[[pad]], renormalize_logits=True)
        return model

    def marian_multi(self):
        """Several targets, a deep encoder with a shallow decoder, and learned positions."""
        self.options, self.prefix = ["--to", "French"], ">>fra<< "
        model = self.marian(tags=[">>fra<<", ">>por<<", ">>spa<<"], encoder_layers=3, decoder_layers=1)
        for stack in (model.model.encoder, model.model.decoder):
            stack.embed_positions.weight.requires_grad = True
        return model

    def marian_separate(self):
        def target(tokens):
            return [*tokens[:2], *tokens[-2:1:-1], tokens[-1]]

        return self.marian(target=target, share_encoder_decoder_embeddings=False)

    def m2m100(self):
        model, pieces = train(model_type="bpe")
        (self.folder / "sentencepiece.bpe.model").write_bytes(model)
        write_json(self.folder / "vocab.json", numbered(["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]))
        tags = [f"__{code}__" for code in M2M_CODES["m2m100"]]
        write_json(self.folder / "special_tokens_map.json", {"additional_special_tokens": tags})
        files = self.folder / "vocab.json", self.folder / "sentencepiece.bpe.model"
        self.tokenizer = transformers.M2M100Tokenizer(*map(str, files), src_lang="en")
        self.options = ["--from", "english", "--to", "FR"]
        self.generation = {"forced_bos_token_id": self.tokenizer.get_lang_id("fr")}
        return transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(vocab_size=509, **SIZES))

    def fairseq_tokenizer(self, kind, model, **options):
        """The ids of the pieces are one more than SentencePiece's, and those of the languages come after them."""
        (self.folder / "sentencepiece.bpe.model").write_bytes(model)
        self.tokenizer = kind.from_pretrained(self.folder, **options)

    def nllb(self):
        self.fairseq_tokenizer(transformers.NllbTokenizer, train(model_type="bpe")[0], mask_token="<unk>")
        self.tokenizer.add_tokens(NLLB_CODES, special_tokens=True)
        self.tokenizer.src_lang = "eng_Latn"
        write_json(self.folder / "special_tokens_map.json", {"additional_special_tokens": NLLB_CODES})
        self.options = ["--from", "en", "--to", "Deutsch"]
        self.generation = {"forced_bos_token_id": self.tokenizer.convert_tokens_to_ids("deu_Latn")}
        return transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(vocab_size=606, **SIZES))

    def mbart(self, kind=transformers.MBartTokenizer, setting="decoder_start_token_id", languages=25):
        self.fairseq_tokenizer(kind, train()[0], src_lang="en_XX")
        self.options = ["--from", "en", "--to", "ro"]
        self.generation = {setting: self.tokenizer.convert_tokens_to_ids("ro_RO")}
        settings = {"vocab_size": PIECES + languages + 2, "scale_embedding": True, "decoder_start_token_id": 2}
        return transformers.MBartForConditionalGeneration(transformers.MBartConfig(**settings, **SIZES))

    def mbart50(self):
        model = self.mbart(transformers.MBart50Tokenizer, "forced_bos_token_id", 52)
        model.generation_config.update(no_repeat_ngram_size=3, min_length=5)
        return model

    def bart(self):
        self.tokenizer = transformers.RobertaTokenizer().train_new_from_iterator(
            sentences(), PIECES, show_progress=False
        )
        self.tokenizer.save_pretrained(self.folder)
        special = {f"{name}_token_id": getattr(self.tokenizer, f"{name}_token_id") for name in ("bos", "pad", "eos")}
        config = transformers.BartConfig(
            vocab_size=PIECES, forced_eos_token_id=special["eos_token_id"], **special, **SIZES
        )
        model = transformers.BartForConditionalGeneration(config)
        model.generation_config.update(
            forced_bos_token_id=config.bos_token_id,
            no_repeat_ngram_size=2,
            min_length=6,
            length_penalty=2.0,
            num_beams=4,
        )
        return model

    def t5(self, pieces=None, **settings):
        (self.folder / "spiece.model").write_bytes(
            train(**pieces or {"pad_id": 0, "eos_id": 1, "unk_id": 2}, bos_id=-1)[0]
        )
        self.tokenizer = transformers.T5Tokenizer.from_pretrained(self.folder, extra_ids=0)
        self.options, self.prefix = ["--from", "en", "--to", "de"], "translate English to German: "
        config = transformers.T5Config(vocab_size=PIECES + 3, decoder_start_token_id=0, **T5_SIZES | settings)
        return transformers.T5ForConditionalGeneration(config)

    def madlad(self):
        """Gated as Flan-T5 is, with a head of its own."""
        pieces = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "user_defined_symbols": "<2de>,<2pt>,<2zh>,<2zh_Hant>"}
        model = self.t5(pieces, feed_forward_proj="gated-gelu", tie_word_embeddings=False, num_decoder_layers=1)
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
        model.config.tie_word_embeddings = False
        model.generation_config.update(min_new_tokens=3)
        self.options, self.prefix = ["--to", "zh-TW"], "<2zh_Hant> "
        return model


FAMILIES = ["marian", "marian-multi", "marian-separate", "m2m100", "nllb", "mbart", "mbart50", "bart", "t5", "madlad"]
