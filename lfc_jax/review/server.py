"""Serve a review to the browser of the person who started it, and to nobody else."""

import logging
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from flask import Flask, Response, abort, jsonify, render_template, request
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from lfc_jax.errors import InputError
from lfc_jax.review.progress import Review
from lfc_jax.review.sheet import ConflictError

HOST = "127.0.0.1"
_MOST_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def listen(port: int) -> socket.socket:
    """A socket that only this machine can reach. Port 0 is any free one."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"--port {port} cannot be used: it is taken, or not allowed") from error


def serve(review: Review, listener: socket.socket, say: Callable[[str], None]) -> None:
    """Print the link, and answer requests until the process is interrupted."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = create_app(review, token, say)
    server = create_server(app, sockets=[listener], max_request_body_size=_MOST_BYTES)
    say("Open this link. Each answer is saved at once, and Ctrl+C stops the review.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        print(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}", flush=True)
        server.run()


def create_app(review: Review, token: str, say: Callable[[str], None]) -> Flask:
    """``say`` is told the next commands whenever a queue is finished."""
    app = Flask(__name__, template_folder="static")
    # Another site's name can be made to point at this machine, and its pages then send that name.
    app.config["TRUSTED_HOSTS"] = [HOST, "localhost"]
    widget, one_at_a_time = review.form.widget(), Lock()

    @app.before_request
    def check_token() -> None:
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole link that lfc review printed. Each run has a new one.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(InputError)
    @app.errorhandler(OSError)
    def explain(error: InputError | OSError) -> Response:
        return Response(str(error), 422, mimetype="text/plain")

    @app.get("/")
    def page() -> str:
        name = review.form.result.crowd.files.without_folders(review.form.crowd.name)
        return render_template("page.html", name=name, token=token, widget=widget)

    @app.get("/images/<int:item>")
    def image(item: int) -> Response:
        contents = review.contents
        if contents is None or not contents.are_images or item >= len(contents.raw):
            abort(404)
        keep = {"Cache-Control": "private, max-age=600"}
        return Response(contents.picture(item), mimetype="image/jpeg", headers=keep)

    @app.get("/<any(audit, doubtful):name>")
    def state(name: str) -> Response:
        with one_at_a_time:
            return jsonify(state=review.state(name), conflict="")

    @app.post("/<any(audit, doubtful):name>/<any(answer, skip, undo, revisit):action>")
    def act(name: str, action: str) -> Response:
        queue, sent, conflict = review.queues[name], request.get_json(), ""
        if not isinstance(sent, dict) or (
            action != "revisit" and type(sent.get("item")) is not int
        ):
            abort(400, "The request names no item.")
        with one_at_a_time:
            try:
                match action:
                    case "answer":
                        queue.answer(sent["item"], review.form.answer(sent.get("answer")))
                    case "skip":
                        queue.skip(sent["item"])
                    case "undo":
                        queue.undo(sent["item"])
                    case "revisit":
                        queue.revisit()
            except ConflictError as error:
                conflict = str(error)
            now = review.state(name)
            if now["card"] is None and not conflict:
                say("\n".join(review.summary()))
        return jsonify(state=now, conflict=conflict)

    return app
