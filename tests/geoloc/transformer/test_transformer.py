"""The transformer method, on a tiny encoder that is built here."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import geoloc
from geoloc.transformer import preprocess, tuning
from geoloc.transformer.encoder import Encoder
from tests.refusals import refused
from tests.simulated_posts import CITIES, COMMON_WORDS, LOCAL_WORDS, simulated_posts

QUICK = {"method": "transformer", "learning_rate": 0.01, "epochs": 3}
POSTS = simulated_posts(400, seed=1, local=1, words=3)
NEW_POSTS = simulated_posts(100, seed=2, local=1, words=3)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    import tokenizers

    words = ["<s>", "<pad>", "<unk>", "HTTPURL", *COMMON_WORDS]
    words += [word for local in LOCAL_WORDS.values() for word in local]
    numbers = {word: number for number, word in enumerate(words)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A", special_tokens=[("<s>", 0)]
    )
    config = transformers.XLMRobertaConfig(
        vocab_size=len(words),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=34,
        initializer_range=0.1,
    )
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    transformers.XLMRobertaModel(config).save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", unk_token="<unk>"
    ).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "model"
    geoloc.train(POSTS, folder, encoder=encoder, **QUICK)
    return folder


@pytest.fixture
def foreign(trained, tmp_path):
    """The classifier without our own file, as someone else would have saved it."""
    return shutil.copytree(trained, tmp_path / "theirs", ignore=shutil.ignore_patterns("*.arrow"))


def scores(model, **options):
    return geoloc.evaluate(NEW_POSTS, model, **options).set_index("metric")["value"]


def test_it_learns_the_planted_words(trained):
    found = scores(trained)
    assert found["top1"] > 90 and found["median_km"] < 100
    assert [path.name for path in trained.parent.iterdir()] == ["model"]


def test_a_model_of_format_1_still_opens():
    pytest.importorskip("torch")
    pytest.importorskip("transformers")
    assert scores(Path(__file__).parents[2] / "fixtures/format-1/transformer.model")["top1"] > 90


def test_the_folder_loads_in_a_pipeline(trained):
    import transformers

    texts = ["Fenway ban", "jollof https://example.com/x"]
    theirs = transformers.pipeline("text-classification", str(trained))(
        list(map(preprocess, texts))
    )
    ours = geoloc.classify(text=texts, model=trained)
    assert [answer["label"] for answer in theirs] == list(ours["region"]) == ["boston", "lagos"]


def test_empty_emoji_and_huge_texts(trained):
    table = geoloc.classify(text=["", "🎉", "kava " * 200_000], model=trained)
    assert table[["lat", "radius_km", "probability"]].notna().all(axis=None)


def test_an_interrupted_run_resumes_to_the_same_model(encoder, trained, tmp_path, monkeypatch):
    learn, steps = tuning.FineTuning._learn, []

    def counted(self, *arguments):
        steps.append(self._step)
        if len(steps) == 18:
            raise KeyboardInterrupt
        learn(self, *arguments)

    monkeypatch.setattr(tuning.FineTuning, "_learn", counted)
    monkeypatch.setattr(tuning, "CHECKPOINT_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        geoloc.train(POSTS, tmp_path / "model", encoder=encoder, **QUICK)
    with refused("other texts or settings"):
        geoloc.train(POSTS[1:], tmp_path / "model", encoder=encoder, **QUICK)
    geoloc.train(POSTS, tmp_path / "model", encoder=encoder, **QUICK)
    assert steps[16:20] == [16, 17, 17, 18]
    weights = [
        (folder / "model.safetensors").read_bytes() for folder in (trained, tmp_path / "model")
    ]
    assert weights[0] == weights[1]


def test_the_best_epoch_is_kept(encoder, monkeypatch):
    # A last epoch at a wild rate ruins the weights.
    monkeypatch.setattr(tuning.Recipe, "rate", lambda _, step, steps: 0.01 + 9 * (step > steps - 9))
    assert scores(geoloc.train(POSTS, encoder=encoder, **QUICK))["top1"] > 90


def test_someone_elses_classifier_can_classify_and_be_scored(trained, foreign):
    table = geoloc.classify(text="wahala", model=foreign, top_k=2)
    assert table["region"][0] == "lagos" and table["lat"].isna().all()
    found = scores(foreign)
    assert found["top1"] == scores(trained)["top1"]
    assert found["median_km"] == found["medoid_median_km"] < 100
    with refused("--epochs 0"):
        geoloc.classify(text="wahala", model=foreign, areas=True)


def test_someone_elses_classifier_can_be_given_positions(foreign):
    model = geoloc.train(POSTS, method="transformer", encoder=foreign, epochs=0)
    assert model.predict(["wahala ban det"])[0] == pytest.approx(CITIES["lagos"], abs=1)


def test_a_head_for_as_many_other_labels_is_not_reused(foreign):
    def weights(labels):
        network = Encoder.open(foreign, 32, labels).network
        return network.classifier.out_proj.weight, network.get_input_embeddings().weight

    (head, body), (same, _), (new, kept) = map(weights, (None, list(CITIES), list("abcd")))
    assert same.equal(head) and kept.equal(body)
    assert (new != head).all()


def test_damaged_weights_are_refused(trained, tmp_path):
    file = shutil.copytree(trained, tmp_path / "copy") / "model.safetensors"
    content = bytearray(file.read_bytes())
    content[-100] ^= 1
    file.write_bytes(content)
    with refused("model.safetensors is missing or damaged"):
        geoloc.load(tmp_path / "copy")


def test_it_learns_labels_without_positions(encoder):
    model = geoloc.train(POSTS[["text", "region"]], encoder=encoder, threads=1, **QUICK)
    assert scores(model)["top1"] > 90


def test_an_encoder_without_a_classifier_is_refused(encoder):
    with refused("not a trained classifier"):
        geoloc.load(encoder)
    with refused("no model of ours"):
        geoloc.train(POSTS, encoder, encoder=encoder, **QUICK)


def test_the_defaults_are_the_published_recipe():
    model = geoloc.TransformerGeolocator()
    assert (model.encoder, model.max_tokens, model.seed) == ("FacebookAI/xlm-roberta-base", 256, 42)
    recipe = tuning.Recipe(model.epochs, model.batch_size, model.learning_rate, False, model.seed)
    assert (recipe.epochs, recipe.batch_size, recipe.weight_decay) == (3, 32, 0.01)
    rates = [recipe.rate(step, 100) for step in (0, 9, 55, 99)]
    assert np.allclose(rates, [2e-6, 2e-5, 1e-5, 2e-5 / 90], atol=0)
    assert preprocess("See  https://t.co/A\nNOW") == "see HTTPURL now"


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with refused(r"pip install .*\[transformer\]"):
        geoloc.train(POSTS, tmp_path / "model", method="transformer")
