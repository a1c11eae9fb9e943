"""Ends a request quietly if its client hangs up, or if the server stops waiting for it."""

from asyncio import CancelledError

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motewise_sink.web.guard import refusal


class CutShort:
    """uvicorn would log either as a fault of ours, with a traceback."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_replied = False

        async def reply(message: Message) -> None:
            nonlocal has_replied
            has_replied = True
            await send(message)

        try:
            await self._app(scope, receive, reply)
        except (CancelledError, ClientDisconnect):
            if not has_replied:  # a client that has gone is sent nothing
                await refusal(503, "the server is stopping")(scope, receive, send)
