"""The page in headless Chromium, against the command itself and against its application."""

import http.client
import io
import os
import socket
import subprocess
import sys
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from werkzeug.serving import make_server

import lfc_jax
from tests.report.test_browser import browser  # noqa: F401
from tests.review.jobs import AUDIT, CORRECTIONS, TOKEN, as_cells, rows_of, write_crowd

MARKUP = "<img src=x onerror=alert(1)></script><b>&amp;{{7*7}}"


@pytest.fixture
def command():
    """Start ``lfc review`` as a process; gives it and its link."""
    started = []

    def command(*arguments):
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "lfc_jax",
                "review",
                "crowd.csv",
                "--method",
                "vote",
                *arguments,
            ],
            env=os.environ | {"PYTHONPATH": str(Path(lfc_jax.__file__).parent.parent)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process, process.stdout.readline().strip() or pytest.fail(process.stderr.read())

    yield command
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def served(start):
    """The link to a review in this process, which is quicker to start."""
    servers = []

    def served(*arguments):
        servers.append(server := make_server("127.0.0.1", 0, start(*arguments).app, threaded=True))
        Thread(target=server.serve_forever, args=(0.01,)).start()
        return f"http://127.0.0.1:{server.port}/?token={TOKEN}"

    yield served
    for server in servers:
        server.shutdown()


@pytest.fixture
def visit(browser):  # noqa: F811
    """Open a page, which must raise nothing, open no alert and ask no other host for anything."""
    faults, contexts = [], []

    def visit(link, width=1200):
        size = {"width": width, "height": 740}
        contexts.append(browser.new_context(viewport=size, has_touch=width < 500))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog) or dialog.dismiss())
        page.on("request", lambda x: urlsplit(x.url).hostname == "127.0.0.1" or faults.append(x))
        page.goto(link)
        return settled(page)

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def settled(page):
    page.locator("main[aria-busy=false]").wait_for(state="attached")
    return page


def name(page):
    return page.locator("#name").text_content()


def press(page, *keys):
    """The item that was showing."""
    shown = name(page)
    for key in keys:
        page.keyboard.press(key)
        settled(page)
    return shown


def tap(page, text):
    shown = name(page)
    page.get_by_role("button", name=text).tap()
    settled(page)
    return shown


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def fetch(link, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(link).netloc)
    body = '{"item": 0, "answer": 0}' if method == "POST" else None
    connection.request(method, path, body, {"Content-Type": "application/json", **headers})
    reply = connection.getresponse()
    return reply.status, reply.read()


def check_guards(link):
    token, before = urlsplit(link).query, AUDIT.read_bytes()
    paths = ["/", "/audit", "/doubtful", "/images/0", "/static/page.js"]
    for path in paths:
        assert fetch(link, f"{path}?{token}")[0] == 200
        for query in "", "?token=", f"?{token}x", "?token=%C3%A9":
            assert fetch(link, path + query)[0] == 403
        assert fetch(link, f"{path}?{token}", Host="example.test")[0] == 400
    assert fetch(link, "/audit/answer", "POST")[0] == 403
    assert fetch(link, f"/audit/answer?{token}", "POST", Host="127.0.0.1.example.test")[0] == 400
    assert AUDIT.read_bytes() == before
    others = [
        "/crowd.csv",
        "/images/../crowd.csv",
        "/images/private.png",
        "/images/12",
        "/images/-1",
    ]
    for path in *others, "/static/../server.py", "/static/%2e%2e/server.py":
        assert fetch(link, f"{path}?{token}")[0] == 404


def test_from_the_command_through_a_kill_and_a_restart_to_the_files(command, visit):
    write_crowd(12)
    Path("images").mkdir()
    for i in range(12):
        Image.new("RGB", (20 + i, 20)).save(f"images/i{i}.{'tiff' if i % 2 else 'png'}")
    Image.new("RGB", (99, 20)).save("images/private.png")
    process, link = command("--features", "images", "--audit-size", "5")
    assert urlsplit(link).hostname == "127.0.0.1"
    check_guards(link)
    picture = fetch(link, f"/images/0?{urlsplit(link).query}")[1]
    assert Image.open(io.BytesIO(picture)).size == (20, 20)

    page = visit(link)
    expect(page.locator("#opinions")).to_be_hidden()
    answers = [
        [press(page, "1"), "cat"],
        [press(page, "s"), ""],
        [press(page, "2", "u", "3"), "fox"],
    ]
    assert page.evaluate("document.querySelector('img').naturalWidth") == 20 + int(name(page)[1:])
    process.kill()
    process.wait()
    assert rows_of(AUDIT)[:3] == answers
    waiting = press(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("The review has stopped")
    assert name(page) == waiting

    process, again = command("--features", "images", "--port", str(urlsplit(link).port))
    assert fetch(again, f"/?{urlsplit(link).query}")[0] == 403
    phone = visit(again, width=340)
    assert name(phone) == waiting
    answers += [[tap(phone, "dog"), "dog"], [tap(phone, "cat"), "cat"]]
    expect(phone.locator("#done")).to_contain_text("You answered 4 of 5, and skipped 1.")
    assert fits(phone)
    tap(phone, "Doubtful items")
    corrected = [[tap(phone, "fox"), "fox"]]
    assert (rows_of(AUDIT), rows_of(CORRECTIONS)) == (answers, corrected)
    line = (
        f"lfc aggregate crowd.csv --method vote --audit {AUDIT} --corrections {CORRECTIONS} --out"
    )
    expect(phone.locator("#commands")).to_contain_text(line)
    process.terminate()
    assert process.wait() == 0
    assert line in process.stderr.read()


def test_a_port_that_is_taken(refused):
    write_crowd()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is taken" in refused("--port", taken.getsockname()[1])


def test_text_stays_text_and_fits_a_phone(served, visit):
    text = f"{MARKUP}\n{'x' * 300}"
    write_crowd([f"{MARKUP}{i}" for i in range(4)], as_cells([f"{MARKUP}a", "y" * 200]))
    frame = pd.read_csv("crowd.csv").replace("anna", MARKUP)
    frame.assign(text=text).to_csv("crowd.csv", index=False)
    page = visit(served("--features", "text"), width=340)
    assert page.locator("#content").text_content() == text
    assert [press(page, "1")[:-1] for _ in range(4)] == [MARKUP] * 4
    expect(page.locator("#panels")).to_contain_text(f"{MARKUP}a")
    assert fits(page)
    assert page.locator("img, main b:not(.figure b)").count() == 0
    tap(page, "Doubtful items")
    for part in "#verdict", "#said th", "#said td:last-child", "#card-note", "#widget":
        expect(page.locator(part).first).to_contain_text(MARKUP)
    assert fits(page)
    assert page.locator("img, main b").count() == 0


def test_many_classes_by_keyboard_alone(served, visit):
    write_crowd(40, [f"kind{k:02}" for k in range(38)] + ["sun", "sunset"])
    page = visit(served())
    answers = [[press(page, "0"), "kind09"], [press(page, "b"), "kind11"]]
    answers.append([press(page, *"/sun", "Enter"), "sun"])
    answers.append([press(page, *"/zzz", "Enter", "Escape", "1"), "kind00"])
    answers.append([name(page), "kind01"])
    for _ in range(3):
        page.keyboard.down("2")
        settled(page)
    page.keyboard.up("2")
    press(page, "Control+3", "Shift+Tab", "Enter")
    expect(page.get_by_role("button", name="Doubtful items")).to_have_attribute(
        "aria-pressed", "true"
    )
    assert [row for row in rows_of(AUDIT) if row[1]] == answers


def test_several_labels_by_keyboard(served, visit):
    write_crowd(labels=["joy|love", "fear"])
    page = visit(served("--task", "multilabel", "--audit-size", 2))
    answers = [[press(page, *"1321", "Enter"), "joy|love"], [press(page, "Enter"), "[]"]]
    assert rows_of(AUDIT) == answers
    page.get_by_role("button", name="Doubtful items").click()
    # The crowd's classes are ticked to begin with.
    assert [[press(settled(page), "2", "Enter"), "love"]] == rows_of(CORRECTIONS)


@pytest.mark.parametrize(
    ("scale", "typed"),
    [
        ([1, 2, 5], {"5": ["5"], "2.5": [*"/2.5", "Enter"]}),
        ([1, 2, 10], {"10": [*"10", "Enter"], "": [*"4s"], "-0.5": [*"-.5", "Enter"]}),
    ],
)
def test_ratings_by_keyboard(served, visit, scale, typed):
    write_crowd(labels=scale)
    page = visit(served("--task", "regression"))
    answers = [[press(page, *keys), label] for label, keys in typed.items()]
    assert rows_of(AUDIT)[: len(typed)] == answers
