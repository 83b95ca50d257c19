"""Every way to write rankings gives the same comparisons."""

import json
from collections import Counter

import pandas as pd
import pytest

from lfc_jax import InputError, aggregate
from lfc_jax.io.layouts import rankings
from lfc_jax.io.pairs.crowd import read_pairs
from tests.io.helpers import follow, summary

RIGHT = Counter([("1", "x", "y"), ("1", "x", "z"), ("1", "y", "z"), ("2", "z", "x")])


def wins(crowd):
    found = Counter()
    for left, right, worker, won in zip(
        crowd.item, crowd.right, crowd.worker, crowd.label, strict=True
    ):
        pair = crowd.items[[left, right]].tolist()
        found[str(crowd.workers[worker]), *(pair if won == 1 else [*sorted(pair), "tie"])] += 1
    return found


def studio(*orders):
    results = ([{"from_name": "best", "value": {"ranker": {"rank": x}}}] for x in orders)
    given = [{"id": n, "completed_by": n, "result": x} for n, x in enumerate(results, 1)]
    return json.dumps([{"id": 5, "data": {"text": "hi"}, "annotations": given}])


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("judge,item,rank\n1,z,3\n2,x,7\n1,x,1\n2,z,2\n1,y,2\n2,y,\n", ""),
        (
            "judge,query,model,place\n1,q,x,1\n1,q,y,2\n1,q,z,3\n2,q,z,1\n2,q,x,2\n",
            "--rank-col place",
        ),
        ("judge,ranking\n1,x > y > z\n2,z>x\n", ""),
        ('judge,ranking\n1,"x, y, z"\n2,"z, x"\n3,y\n', ""),
        ('{"judge": 1, "o": ["x", "y", "z"]}\n{"judge": 2, "o": {"x": 2, "z": 1}}', "--rank-col o"),
        ("judge,rank1,rank2,rank3\n1,x,y,z\n2,z,x,\n", ""),
        ("judge,x,y,z\n1,1,2,3\n2,2,NA,1\n", "--item-cols x..z --missing NA"),
        (studio(["x", "y", "z"], ["z", "x"]), ""),
        ("INPUT:q\tOUTPUT:ranking\tASSIGNMENT:worker_id\nq\tx,y,z\t1\nq\tz,x\t2\n", ""),
    ],
    ids=range(9),
)
def test_each_form(write, content, flags):
    assert wins(read_pairs(write(content), follow(flags))) == RIGHT


def test_equal_ranks_tie(write):
    right = Counter([("1", "x", "y"), ("1", "x", "z"), ("1", "y", "z", "tie")])
    for text in ("judge,ranking\n1,x > y = z\n", "judge,item,rank\n1,x,1\n1,y,2\n1,z,2\n"):
        assert wins(read_pairs(write(text), {})) == right


@pytest.mark.parametrize("third", "yw")
def test_only_the_items_of_one_ranking_are_compared(write, third):
    path = write(f"judge,story,item,rank\n1,s,x,1\n1,s,y,2\n1,t,{third},1\n1,t,z,2\n")
    with pytest.raises(InputError, match=r"more than once.*give --prompt-col story"):
        read_pairs(path, {})
    crowd = read_pairs(path, {"prompt_col": "story"})
    assert wins(crowd) == Counter([("1", "x", "y"), ("1", third, "z")])


def test_the_pairs_of_a_ranking_are_not_independent(write):
    crowd = read_pairs(write("ranking\tnote\nx>y>z\ta\nz>y>x\tb\ny\tc\n"), {})
    assert sorted(Counter(crowd.prompt).values()) == [3, 3]
    assert "Left out 1 row: no two items to compare" in summary(crowd)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("judge,ranking\n1,x>y\n2,x>y>x\n", "row 3: one ranking has 'x' twice"),
        ("judge,ranking\n1,x<y\n", "row 2: .* write the best first"),
        ("judge,item,rank\n1,x,1\n1,y,2\n1,z,last\n", "row 4: the rank 'last' is no number"),
        ("judge,rank_x,rank_y\n1,1,2\n2,2,1\n", "--item-cols rank_x,rank_y.*--rank-col"),
        ("judge,ranking\n1,a>b>c>d>e\n", "10 pairs in its rankings, and the most is 9"),
    ],
)
def test_faults(write, monkeypatch, content, message):
    monkeypatch.setattr(rankings, "MAX_RANKED_PAIRS", 9)
    with pytest.raises(InputError, match=message):
        read_pairs(write(content), {})


def test_each_order_is_half_of_a_workers_verdict():
    rows = [("p", "a", "x", "y", "left")] * 3 + [("p", "a", "y", "x", "left")]
    rows += [
        ("q", "a", "x", "y", "right"),
        ("q", "b", "y", "x", "tie"),
        ("", "b", "x", "y", "left"),
    ]
    frame = pd.DataFrame(rows, columns=["prompt", "judge", "left", "right", "winner"])
    found = aggregate(frame, "vote", task="pairwise").verdicts().set_index("prompt")
    assert found["share"].to_dict() == {"p": 0.5, "q": 0.75, "": 1}
    assert found["winner"].tolist() == [None, "y", "x"]
    assert (found["flips"].tolist(), found["annotations"].tolist()) == ([1, 0, 0], [4, 2, 1])
