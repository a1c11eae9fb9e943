from typing import Annotated

import typer


def command(
    seconds: Annotated[
        float | None, typer.Option(min=0, metavar="N", help="Stop after this long, not at Ctrl-C.")
    ] = None,
    headless: Annotated[bool, typer.Option("--headless", help="Only print the answers.")] = False,
    seed: Annotated[int, typer.Option(help="Another seed gives another building.")] = 0,
) -> None:
    """Watch answers widen as sensors die, in a simulated building, with no set-up."""
    import os
    import threading
    import webbrowser

    from motewise_tools.offline.terminal import working
    from motewise_tools.simulation.stopping import Stop

    # On a fresh install, compiling the kernels takes longer than six nodes could ever gain by it.
    os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
    with working("Starting"):
        from motewise_tools.simulation.demo import Demo

    stop = Stop(seconds)
    with Demo(typer.echo, page=not headless, seed=seed) as demo:
        if demo.url:
            typer.echo(f"The live page is at {demo.url} and Ctrl-C ends the demo.")
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=[demo.url], daemon=True).start()
        while not stop:
            demo.step()
