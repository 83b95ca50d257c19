from lfc_jax.io.sequences import read_sequences


def test_the_sentences_follow_the_crowds_items(write):
    crowd, inputs = read_sequences(write("a O O\n\nb ? ?\n\nc O B-X\n", "t.txt"))
    assert (crowd.items.tolist(), inputs.values) == ([0, 2], [["a"], ["c"]])
