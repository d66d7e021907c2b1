"""Operators on strings."""

import itertools

import numpy as np
import pytest
from single_nodes import Node, strings

TEXTS = strings("The cat,  the hat", "", "  naïve   Ökonom ", "a,b,,c,", ",")


def test_concatenation_broadcasts():
    Node("StringConcat", TEXTS[:, None], TEXTS).gives(TEXTS[:, None] + TEXTS)


@pytest.mark.parametrize("delimiter", [",", ",,", " ", None])
@pytest.mark.parametrize("maxsplit", [None, 0, 1])
def test_splitting(delimiter, maxsplit):
    pieces = [
        (text if delimiter else text.strip()).split(delimiter, -1 if maxsplit is None else maxsplit)
        for text in TEXTS
    ]
    counts = np.array([len(row) for row in pieces])
    padded = np.array([row + [""] * (counts.max() - len(row)) for row in pieces], object)
    Node("StringSplit", TEXTS, results=2, delimiter=delimiter, maxsplit=maxsplit).gives(
        padded, counts
    )


def test_normalizing_knows_the_letters_of_unicode():
    words = strings("École", "ПОНЕДЕЛЬНИК", "Über", "中文", "[Az@`{]")
    Node("StringNormalizer", words, stopwords=["über"], case_change_action="LOWER").gives(
        strings("école", "понедельник", "中文", "[az@`{]")
    )
    Node(
        "StringNormalizer",
        words[None],
        stopwords=["über", "中文"],
        is_case_sensitive=1,
        case_change_action="UPPER",
    ).gives(strings("ÉCOLE", "ПОНЕДЕЛЬНИК", "ÜBER", "[AZ@`{]")[None])
    Node("StringNormalizer", words, locale="tr_TR").is_refused("unsupported", "tr_TR")


def test_matching():
    for pattern in [r".*\pL\s", "(a|a,b)[,c]*", ""]:
        Node("RegexFullMatch", TEXTS, pattern=pattern).matches_onnxruntime()
    Node("RegexFullMatch", TEXTS, pattern="(").is_refused("invalid_model", "regular expression")


def ngram_settings(**changes):
    ngrams = [
        ngram for length in [1, 2, 3] for ngram in itertools.product([3, 5, 7], repeat=length)
    ]
    random = np.random.default_rng(0)
    return {
        "mode": "TF",
        "min_gram_length": 1,
        "max_gram_length": 3,
        "max_skip_count": 2,
        "pool_int64s": [token for ngram in ngrams for token in ngram],
        "ngram_counts": [0, 3, 21],
        "ngram_indexes": random.permutation(len(ngrams)).tolist(),
        "weights": random.random(len(ngrams)).tolist(),
    } | changes


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(("shortest", "longest"), [(1, 1), (1, 3), (2, 2), (3, 3)])
def test_counting_ngrams(mode, shortest, longest):
    tokens = np.random.default_rng(1).choice([3, 5, 7, 8], (4, 30))
    settings = ngram_settings(mode=mode, min_gram_length=shortest, max_gram_length=longest)
    for x in [tokens, tokens[0].astype(np.int32), tokens[:, :0]]:
        Node("TfIdfVectorizer", x, **settings).matches_onnxruntime()
    settings["pool_strings"] = [str(token) for token in settings.pop("pool_int64s")]
    Node("TfIdfVectorizer", tokens.astype(str).astype(object), **settings).matches_onnxruntime()


@pytest.mark.parametrize(
    "changes",
    [
        {"ngram_counts": [0, 4, 21]},
        {"ngram_counts": [0, 3, 500]},
        {"ngram_indexes": [0, 1]},
        {"ngram_indexes": [-1] * 39},
        {"weights": [1.0]},
        {"max_skip_count": -1},
    ],
)
def test_a_pool_that_does_not_add_up_is_refused(changes):
    Node("TfIdfVectorizer", [3], **ngram_settings(**changes)).is_refused("invalid_model", "it")


@pytest.mark.parametrize(
    "settings",
    [
        {"tokenexp": r"\b\w\w+\b"},
        {"tokenexp": r"\pL+", "mincharnum": 4},
        {"tokenexp": "."},
        {"separators": [""]},
        {"separators": [" ", ",+"], "mincharnum": 2},
        {"tokenexp": "nowhere"},
    ],
)
@pytest.mark.parametrize("mark", [0, 1])
def test_tokenizing(settings, mark):
    settings = {"mark": mark, "mincharnum": 1, "pad_value": "#"} | settings
    Node("Tokenizer", TEXTS, domain="com.microsoft", **settings).matches_onnxruntime()
