"""Tables with text, tags and embeddings whose truth is known."""

import numpy as np
import pandas as pd

LATIN = "abcdefghijklmnopqrstuvwxyz"
CYRILLIC = "абвгдежзиклмнопрстуфхцчшщэюя"
HAN = "".join(map(chr, range(0x4E00, 0x4E00 + 60)))
THAI = "กขคงจฉชซญดตถทธนบปผพฟภมยรลวศสหอ"


def reviews(rows=1500, alphabet=LATIN, gap=" ", letters=5, seed=0):
    """Texts of 8 out of 100 words, the sum of their words' worths, and the worths."""
    rng = np.random.default_rng(seed)
    words = np.array(["".join(rng.choice(list(alphabet), letters)) for _ in range(100)])
    worths = rng.normal(size=100)
    drawn = rng.random((rows, 100)).argsort(1)[:, :8]
    return (
        [gap.join(row) for row in words[drawn]],
        worths[drawn].sum(1),
        dict(zip(words, worths, strict=True)),
    )


def listings(rows=900):
    """A column of each kind, with missing values, and a target to which all add."""
    rng = np.random.default_rng(1)
    texts, worth, _ = reviews(rows)
    tags = [[f"Tag {tag}" for tag in rng.integers(12, size=rng.integers(5))] for _ in range(rows)]
    vectors = rng.normal(size=(rows, 20)).astype(np.float32)
    number = rng.normal(size=rows)
    y = worth + 3 * np.array(["Tag 3" in each for each in tags]) + vectors.sum(1) / 2 + 2 * number
    X = pd.DataFrame({"number": number, "review": texts, "tags": tags, "vector": list(vectors)})
    for at, name in enumerate(["review", "tags", "vector"]):
        X.loc[X.index % 40 == at + 1, name] = None
    return X, y
