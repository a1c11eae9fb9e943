from pathlib import Path

import typer


def command(
    site: Path = typer.Argument(Path("."), help="The site's TOML file, or its folder."),
    check: bool = typer.Option(False, "--check", help="Only check the site file."),
    answers: bool = typer.Option(False, "--answers", help="Log every change of an answer."),
) -> None:
    """Run the gateway until Ctrl-C or SIGTERM."""
    import gc
    import logging
    import signal

    from motewise_sink.site_file import find_site, load_site

    config = load_site(site)
    sources = sum(len(zone.sources()) for zone in config.zones.values())
    summary = f"{find_site(site)}: zones: {len(config.zones)}, sources: {sources}"
    if check:
        print(summary)
        return

    from motewise.stream.answer import Answer
    from motewise_sink.sink import Sink

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%F %T")
    log = logging.getLogger("motewise_sink")
    log.setLevel(logging.INFO)
    log.info("%s", summary)
    if not sources:
        log.warning("the site names no node or device, so there is nothing to listen to")
    shown: dict[str, tuple[str, ...]] = {}

    def show(zone: str, answer: Answer) -> None:
        if shown.get(zone) != answer.classes:
            shown[zone] = answer.classes
            log.info("%s is %s: %s", zone, " or ".join(answer.classes) or "unknown", answer.reason)

    sink = Sink(config, show if answers else None)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sink.stop())
    with sink:
        gc.freeze()  # or each full collection would walk the models, and hold answers up
        gc.set_threshold(20_000)  # waiting frames are many, and are freed without it
        sink.wait()
    log.info("stopped")
