"""What each queue asks and shows, and that neither biases the other."""

import json
from pathlib import Path

import pandas as pd

from lfc_jax.analysis.sequential import share_bounds
from tests.review.jobs import AUDIT, CORRECTIONS, Tab, rows_of, write_crowd


def test_the_audit_sends_nothing_of_the_crowds_answers(start):
    def sent(labels):
        write_crowd(labels=labels)
        AUDIT.unlink(missing_ok=True)
        tab = start()
        seen = [tab.get("/").text, tab.state]
        for _ in range(9):
            tab.answer(0)
            seen.append(tab.state)
        tab.answer(0)
        return json.dumps(seen), tab.state["panels"][0]

    (one, accuracy), (other, _) = sent(["cat", "dog", "fox"]), sent(["fox", "cat", "dog"])
    assert one == other
    assert "anna" not in one
    hits = sum(int(item[1:]) % 3 == 0 for item, _ in rows_of(AUDIT)[:10])
    lower, upper = share_bounds(hits, 10, 30)
    assert accuracy["figures"][0]["bar"] == [lower, hits / 10, upper]


def test_the_doubtful_queue_does_not_depend_on_the_draw(start):
    write_crowd()
    orders = []
    for seed in 0, 1:
        AUDIT.unlink(missing_ok=True)
        tab = start("--seed", seed, "--audit-size", 12)
        audited = {tab.answer(1) for _ in range(6)}
        waiting = {item for item, label in rows_of(AUDIT) if not label}
        cards = {}
        while tab.open("doubtful").name:
            cards[tab.name] = tab.state["card"]
            tab.skip()
        orders.append(list(cards))
        hidden = {name for name, card in cards.items() if card["opinions"] is None}
        assert hidden == waiting & set(cards) != set()
        noted = {name for name, card in cards.items() if "you answered: dog" in card["note"]}
        assert noted == audited & set(cards) != set()
    assert orders[0] == orders[1]
    assert set(orders[0]) == {f"i{i}" for i in range(0, 30, 2)}
    assert not CORRECTIONS.exists()


def test_corrections_change_neither_the_draw_nor_the_figures(start, lfc):
    write_crowd(100)

    def audit():
        AUDIT.unlink(missing_ok=True)
        tab = start("--audit-size", 12)
        return [tab.answer(0) for _ in range(12)], tab.state["panels"]

    before = audit()
    CORRECTIONS.write_text("item,label\n" + "".join(f"i{i},fox\n" for i in range(0, 100, 2)))
    assert audit() == before
    lfc(
        "aggregate",
        "crowd.csv",
        "--method",
        "vote",
        "--gold",
        CORRECTIONS,
        "--audit-out",
        "rest.csv",
    )
    tab = start("--audit", "rest.csv")
    tab.answer(0)
    assert tab.state["panels"] == []
    assert "without the corrected items" in tab.state["note"]


def test_a_class_that_only_the_sheet_has_is_a_mistake(start):
    write_crowd()
    AUDIT.write_text("item,label\ni0,yak\ni3,\n")
    tab = start()
    tab.answer(0)
    figures = [[x["estimate"] for x in panel["figures"]] for panel in tab.state["panels"]]
    assert figures == [["50.0%"], ["50.0%", "0.0%", "0.0%"]]
    assert "'yak'" in tab.said


def test_the_least_certain_item_comes_first_with_who_said_what(start):
    write_crowd()
    with Path("crowd.csv").open("a") as file:
        file.write("i8,dora,cat\ni8,emil,dog\n")
    AUDIT.write_text("item,label\ni1,\n")
    card = start().open("doubtful").state["card"]
    assert (card["name"], card["opinions"]["verdict"]) == ("i8", "cat, with a confidence of 40%")
    said = [
        (one["answer"], one["votes"], [worker.split()[0] for worker in one["workers"]])
        for one in card["opinions"]["said"]
    ]
    assert said == [
        ("fox", "2", ["anna", "boris"]),
        ("cat", "2", ["cleo", "dora"]),
        ("dog", "1", ["emil"]),
    ]


def test_votes_with_no_workers(start):
    Path("crowd.csv").write_text("item,cat,dog\na,0.6,0.4\nb,1,0\nc,0,1\n")
    AUDIT.write_text("item,label\nb,\n")
    said = start("--share-cols", "cat,dog").open("doubtful").state["card"]["opinions"]["said"]
    assert [(x["answer"], x["votes"], x["workers"]) for x in said] == [
        ("cat", "60%", []),
        ("dog", "40%", []),
    ]


def test_skips_are_blank_rows_that_widen_the_intervals(start):
    write_crowd(300)
    tab = start("--audit-size", 6)
    first, skipped, _ = tab.answer(0), tab.skip(), tab.answer(0)
    assert rows_of(AUDIT)[:2] == [[first, "cat"], [skipped, ""]]
    tab = start()
    assert (tab.tally(), tab.name) == ((2, 1, 6), rows_of(AUDIT)[3][0])
    tab.answer(0), tab.answer(0), tab.skip()
    assert (tab.tally(), tab.name) == ((4, 2, 6), None)
    assert "2 skipped items" in tab.state["note"]
    lower, _, upper = tab.state["panels"][1]["figures"][0]["bar"]
    assert (lower, upper) == (share_bounds(4, 6, 300)[0], 1)
    tab.post("revisit")
    assert tab.answer(1) == skipped


def test_undo_takes_back_answers_and_skips_in_turn(start):
    write_crowd()
    tab = start()
    blank = AUDIT.read_text()
    names = [tab.answer(0), tab.skip(), tab.answer(1)]
    stale = Tab(tab.review)
    assert (tab.undo(), tab.name) == ("", names[2])
    assert "nothing was undone" in stale.undo()
    assert [(tab.undo(), tab.name) for _ in range(2)] == [("", names[1]), ("", names[0])]
    assert (AUDIT.read_text(), tab.state["undo"], tab.state["commands"]) == (blank, None, [])


def test_strata_are_kept_and_never_shown_or_pooled(start):
    write_crowd()
    AUDIT.write_text("item,stratum,stratum_size,label\ni3,8765,4321,\ni1,2,26,\n")
    tab = start()
    seen = json.dumps(tab.state)
    tab.answer(0)
    tab = start()
    tab.answer(1)
    assert "8765" not in seen
    assert "4321" not in seen
    assert tab.state["panels"] == []
    assert rows_of(AUDIT) == [["i3", "8765", "4321", "cat"], ["i1", "2", "26", "dog"]]


def test_texts_come_from_a_column_and_are_evidence_only_if_asked(start, refused):
    write_crowd()
    frame = pd.read_csv("crowd.csv")
    frame.assign(text="the words of " + frame["item"]).to_csv("crowd.csv", index=False)
    shown = start("--features", "text")
    fitted = start("--features", "text", "--fit-content", "--method", "auto")
    for tab in shown, fitted:
        assert tab.open("audit").state["card"]["text"] == f"the words of {tab.name}"
        tab.answer(0)
    assert "--features" not in shown.state["commands"][0]["line"]
    assert "--features text" in fitted.state["commands"][0]["line"]
    assert "--features" not in fitted.state["commands"][1]["line"]
    pd.DataFrame({"item": [*frame["item"].unique(), "new"], "text": "a few words"}).to_csv(
        "t.csv", index=False
    )
    tab = start("--features", "t.csv", "--fit-content", "--method", "auto", "--audit", "all.csv")
    assert (tab.tally()[2], 30 in tab.review.doubtful.order()) == (31, False)
    pd.DataFrame({"item": frame["item"].unique(), "x": range(30)}).to_csv("x.csv", index=False)
    assert "holds numbers" in refused("--features", "x.csv")
