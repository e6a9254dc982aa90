"""A server's life: its socket, the HTTP thread on it, the model's worker beside that, and the signal that ends all."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import uvicorn

from ..lineage import STARTERS
from ..recipes.arguments import check_output
from ..recipes.file_run import model_fingerprint
from ..recipes.taggers import load_taggers
from ..runtime.errors import InputError
from .app import make_app
from .example_file import ExampleFile
from .guard import TOKEN_VARIABLE, is_loopback
from .labelling.desk import Desk
from .labelling.pool import open_pool
from .labelling.starter import language_of, starter_pipeline
from .names import model_names
from .notes import PoolSource
from .service import Service
from .worker import Worker

logger = logging.getLogger(__name__)


def serve_models(
    models: Sequence[str],
    *,
    host: str,
    port: int,
    learn: Path | None,
    source: PoolSource | None = None,
    device: str | None = None,
) -> None:
    """Serve until a signal comes. The models are loaded once the address and the files have proved good.

    Without any, a starter learns. `source` names the texts to offer on the page.
    """
    if learn is not None and len(models) > 1:
        raise InputError(f"--learn keeps one model's corrections, and there are {len(models)}. Serve that model alone.")
    if learn is None and (source or not models):
        wish = "--open offers texts to label" if source else "without a model, the server starts from nothing"
        raise InputError(f"{wish}, and needs a file to keep the labels in. Add --learn FILE.")
    token, names = os.environ.get(TOKEN_VARIABLE, "").strip() or None, model_names(models)
    with ExitStack() as stack:
        listener, worker = stack.enter_context(listen(host, port, token)), Worker()
        if learn is None:
            services, desk = [], None
            for model, name, tagger in zip(models, names, load_taggers(models, device), strict=True):
                if len(models) > 1 and not tagger.types:
                    raise InputError(f"{model} has no types yet. Leave it out, or `fewner fit --base` it first.")
                services.append(Service(tagger, name=name, identity=model_fingerprint(model), worker=worker))
        else:
            if models and learn.expanduser().resolve().is_relative_to(_folder(models[0])):
                raise InputError(f"{learn} is in the model's folder, which serving never changes. Name another file.")
            check_output(learn := learn.expanduser(), [source["file"]] if source else [])
            file = ExampleFile(learn)
            stack.enter_context(file.locked())
            desk = _desk(models[0] if models else None, file, source, device, worker)
            services = [desk.service]
        server = stack.enter_context(answering(services[0], listener, token, services[1:], desk))
        with _on_signal(lambda: setattr(server, "should_exit", True)):
            note = f"Corrections go to {learn}." if learn else "Learning is off; --learn FILE turns it on."
            if len(models) > 1:
                note = f"The routes are {', '.join(f'/models/{name}' for name in names)}. The first also answers at /."
            served = ", ".join(models) or services[0].name
            logger.info("Serving %s at %s%s\n%s", served, address(listener), " with a token" if token else "", note)
            # torch gives up the GIL for each operation, and would wait 5 ms for it while a long text is decoded.
            stack.callback(sys.setswitchinterval, sys.getswitchinterval())
            sys.setswitchinterval(0.0002)
            worker.run()


def _desk(model: str | None, file: ExampleFile, source: PoolSource | None, device: str | None, worker: Worker) -> Desk:
    lines, pool, problem = file.read(), None, None
    if count := sum(line.example is not None for line in lines):
        logger.info("Examples to learn from %s: %s.", file.name, f"{count:,}")
    earlier = lines.note("pool", None)
    try:
        if source or earlier:
            pool = open_pool(source or earlier, file.path.parent)
    except (InputError, OSError) as error:
        if source:
            raise
        logger.warning("%s", problem := f"the texts of the last run cannot be opened: {error}")
    for remark in pool.remarks if pool else ():
        logger.warning("%s", remark)
    if model is not None:
        (tagger,), (name,) = load_taggers([model], device), model_names([model])
        service = Service(tagger, name=name, identity=model_fingerprint(model), file=file, worker=worker)
        return Desk(service, pool, problem=problem)
    name, load = lines.note("starter", None), partial(starter_pipeline, device=device)
    if name not in STARTERS or (pool and pool.source != earlier):
        language = language_of(pool, lines)
        name = language.starter
        logger.info("Base: %s (%s).", name, language.reason.partition(";")[0])
    service = Service(load(name), name=name, identity=name, file=file, worker=worker)
    return Desk(service, pool, problem=problem, load_starter=load)


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if token is not None and not (token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} holds characters that a header cannot. Use letters and digits.")
    if token is None and not is_loopback(host):
        raise InputError(
            f"other machines could reach --host {host}, so it needs a token. Set {TOKEN_VARIABLE} to a long secret, "
            "such as the output of `openssl rand -hex 16`."
        )
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}. Choose another --host or --port.") from None
    # Connections inherit this. Without it, a reply's body waits some 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def answering(
    service: Service,
    listener: socket.socket,
    token: str | None,
    others: Sequence[Service] = (),
    desk: Desk | None = None,
) -> Iterator[uvicorn.Server]:
    """Answer HTTP in a thread, while the caller runs `service.worker`. Set the server's `should_exit` to end both.

    So tagging stays in the thread that loaded the model, and needs no second pool of torch's threads.
    """
    config = uvicorn.Config(
        make_app(service, token, others, desk),
        access_log=False,  # an address may hold a text or a token
        log_config=None,
        log_level="error",
        lifespan="off",
        ws="none",
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
    )
    server = uvicorn.Server(config)

    def answer() -> None:
        try:
            server.run([listener])
        finally:
            service.worker.stop()

    threading.Thread(target=answer, name="http", daemon=True).start()
    try:
        yield server
    finally:
        server.should_exit = True


def _folder(model: str) -> Path:
    return Path(model).expanduser().resolve()


@contextmanager
def _on_signal(finish: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM lets the requests in hand finish. A second one does not wait."""

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        restore()
        finish()

    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in earlier:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()
