"""Announces finished refits, signed as Standard Webhooks."""

import base64
import json
import logging
import secrets
import ssl

import httpx
import standardwebhooks
from pydantic import Field

from segfill.errors import InvalidError
from segfill.services.context import Context
from segfill.settings import Settings
from segfill.store import fits, models
from segfill.store.schema import Fit, NamedModel, now
from segfill_models.records import Record

log = logging.getLogger(__name__)


class Webhook(Record):
    """Where to announce each finished or failed refit."""

    url: str = Field(max_length=2000, examples=["https://hooks.example.com/segfill"])
    """Its host must be one that the operator has listed."""
    secret: str | None = Field(
        None, pattern=r"^whsec_([A-Za-z0-9+/]{4}){8,21}([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?$"
    )
    """The signing secret. If you give none, one is made. Only the reply to `PUT` shows it."""


class Delivery(Record):
    """How the announcement of a refit has fared."""

    attempts: int
    delivered: bool
    outcome: str
    """The last attempt's HTTP status, or why there was none."""


class NotDeliveredError(Exception):
    """The receiver did not accept the announcement, which is worth another try."""


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def check_allowed(url: str, settings: Settings) -> None:
    """Parses with the client that will send, so that both agree on the host."""
    try:
        target = httpx.URL(url)
        host = target.host
    except (httpx.InvalidURL, ValueError):
        raise InvalidError("The webhook's `url` is not a URL.") from None
    if target.scheme not in ("http", "https") or target.userinfo:
        raise InvalidError("The webhook's `url` must be http or https, with no user or password.")
    port = target.port or (443 if target.scheme == "https" else 80)
    if not {host, f"{host}:{port}"} & set(settings.webhook_hosts):
        raise InvalidError(
            f"Webhooks may not go to {host!r}. The operator can add it to SEGFILL_WEBHOOK_HOSTS."
        )


def _announcement(fit: Fit) -> str:
    data = {
        "model": fit.model_name,
        "fit_id": fit.id,
        "href": f"/v1/fits/{fit.id}",
        "review": fit.review,
        "error": fit.error,
    }
    timestamp = (fit.finished_at or now()).isoformat()
    return json.dumps({"type": f"refit.{fit.status}", "timestamp": timestamp, "data": data})


def _post(webhook: Webhook, fit: Fit) -> int:
    message_id, body, sent = f"msg_{fit.id}", _announcement(fit), now()
    signature = standardwebhooks.Webhook(webhook.secret or "").sign(message_id, sent, body)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(sent.timestamp())),
        "webhook-signature": signature,
    }
    # The system's certificates, but no proxy. Streamed, so that the reply is never read.
    with (
        httpx.Client(verify=ssl.create_default_context(), trust_env=False, timeout=15) as client,
        client.stream(
            "POST", webhook.url, content=body, headers=headers, follow_redirects=False
        ) as reply,
    ):
        return reply.status_code


def is_due(context: Context, fit_id: str) -> bool:
    """Whether this is a refit that has been reviewed, of a model that has a webhook."""
    with context.database.read() as session:
        fit = session.get(Fit, fit_id)
        model = session.get(NamedModel, fit.model_name) if fit and fit.review else None
    return model is not None and model.webhook is not None


def deliver(context: Context, fit_id: str) -> None:
    """One attempt. Raises `NotDeliveredError` if there should be another."""
    if not is_due(context, fit_id):
        return
    with context.database.read() as session:
        fit = fits.get(session, fit_id)
        webhook = Webhook.model_validate(models.get(session, fit.model_name or "").webhook)
    delivered = retry = False
    try:
        check_allowed(webhook.url, context.settings)
        status = _post(webhook, fit)
        outcome, delivered = f"HTTP {status}", httpx.codes.is_success(status)
        retry = not delivered and status != httpx.codes.GONE
    except InvalidError as refusal:
        outcome = str(refusal)
    except httpx.HTTPError as error:
        outcome, retry = type(error).__name__, True

    log.info("webhook attempted", extra={"fit_id": fit_id, "outcome": outcome})
    with context.database.write() as session:
        if stored := fits.locked(session, fit_id):
            attempts = 1 + (stored.delivery or {}).get("attempts", 0)
            delivery = Delivery(attempts=attempts, delivered=delivered, outcome=outcome)
            stored.delivery = delivery.model_dump()
    if retry:
        raise NotDeliveredError(outcome)
