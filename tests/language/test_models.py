import subprocess
import sys

import pytest

from teamrecall.config import Settings
from teamrecall.errors import ModelUnavailable
from teamrecall.language.models.loading import _converted, fingerprint, load_embedder, stretch_of
from teamrecall.language.models.vocabulary import Vocabulary, save
from tests.support import sample_set

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def own_model(tmp_path_factory):
    """A folder with a tiny model that has its own pooling and prompts."""
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    set_seed(0)
    folder = tmp_path_factory.mktemp("model")
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(folder / "bert")
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    BertModel(BertConfig(vocab_size=len(words), **size)).save_pretrained(folder / "bert")
    prompts = {"query": "asking ", "document": "telling "}
    original = SentenceTransformer(str(folder / "bert"), prompts=prompts, device="cpu")
    original.save(str(folder / "model"))
    return str(folder / "model"), original


@pytest.mark.parametrize("conversion_failed", [False, True])
def test_any_model_folder_keeps_its_pooling_and_prompts(own_model, tmp_path, conversion_failed):
    folder, original = own_model
    if conversion_failed:
        (cached := tmp_path / "models" / fingerprint(folder)).mkdir(parents=True)
        (cached / "failed.txt").touch()
    embedder = load_embedder(Settings(embedder=folder, cache_dir=tmp_path))
    assert ("float32" if conversion_failed else "int8") in embedder.signature
    asked, told = (original.encode("ab", prompt_name=name, normalize_embeddings=True) for name in ("query", "document"))
    assert embedder.query("ab") @ asked > max(0.999, embedder.query("ab") @ told)
    assert embedder.passages(["ab", "cd"])[0] @ told > max(0.999, asked @ told)


def test_the_converted_embedder_stays_close_to_the_original(models):
    """Without evening out its outlying channels, the mean cosine is 0.992."""
    from teamrecall.language.models.torch_models import TorchEmbedder

    texts = [row["body"] for row in sample_set("corpus")]
    original = TorchEmbedder(Settings().embedder, "cpu").passages(texts)
    assert (original * models.embedder.passages(texts)).sum(axis=1).mean() > 0.996


def test_a_converted_model_starts_without_torch(models):
    script = (
        "import sys, teamrecall.main; from teamrecall.language.models.loading import *;"
        "load_embedder(Settings()).query('hello'); load_reranker(Settings()); print('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_a_missing_folder_is_named_as_the_cause():
    with pytest.raises(ModelUnavailable, match="folder that does not exist"):
        load_embedder(Settings(embedder="/no/such/model"))


def test_the_reranker_is_converted_where_the_server_already_runs_at_a_lower_priority(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    converter = tmp_path / "converter"
    converter.write_text('#!/bin/sh\necho weights > "$5/model.onnx.data"\n')
    converter.chmod(0o755)
    monkeypatch.setattr("sys.executable", str(converter))
    monkeypatch.setattr("os.setpriority", refuse)
    assert _converted("reranker", "sample", Settings(cache_dir=tmp_path))


def test_a_vector_does_not_depend_on_its_batch(models):
    alone, together = models.embedder.passages(["決済API"]), models.embedder.passages(["決済API", "x " * 90], bulk=True)
    assert alone[0] @ together[0] > 0.9995


def test_the_default_model_is_the_scale_for_all_others(models):
    assert stretch_of(models.embedder, "another name") == pytest.approx(1, abs=0.05)


def test_the_default_vocabulary_cuts_text_as_the_original_does(models):
    from transformers import AutoTokenizer

    settings = Settings()
    original = AutoTokenizer.from_pretrained(settings.reranker)
    folder = settings.cache_dir / "models" / fingerprint(settings.reranker)
    ours = Vocabulary(folder)
    assert (folder / "unigram.model").exists()
    pair = ("  ＡＰＩの再試行は？\n", "retry_count=3\t😀 𠮷野家")
    assert ours.frame(*map(ours.encode, pair))[0] == original(*pair)["input_ids"]
    assert not {original.bos_token_id, original.eos_token_id} & set(ours.encode("<s> struck out </s>"))


def test_a_pair_keeps_its_special_tokens_and_types(own_model, tmp_path):
    original = own_model[1].tokenizer
    save(original.backend_tokenizer, tmp_path, ["ab"])
    ours, expected = Vocabulary(tmp_path), original("ab", "cde", return_token_type_ids=True)
    assert ours.frame(ours.encode("ab"), ours.encode("cde")) == (expected["input_ids"], expected["token_type_ids"])
