"""The error messages of servers, which a download may save in place of the file."""

import re

_COMPLAINT = (
    r"(?i)not.?found|no.?such|denied|forbidden|unauthori[sz]ed|credentials|expired"
    r"|authentication|(not |un)authenticated"
    r"|invalid (user|token|api|access|key)|rate.?limit|quota|too many requests|restricted"
    r"|does not exist|permission|internal server error|bad gateway|unavailable"
)
_PLAIN = (
    r"(?i)((error:? )?[45]\d\d:? )?((entry|file|page|repository|revision) )?not found\.?"
    r"|([45]\d\d:? )?(forbidden|unauthorized|access denied|too many requests)\.?"
    r"|invalid username or password\.|access to (model|dataset) \S+ is restricted\b.*"
)
_MESSAGE_KEYS = {"error", "errors", "message", "msg", "detail", "error_description"}
_OTHER_KEYS = {
    *("code", "status", "statuscode", "status_code", "success", "reason", "type", "title"),
    *("documentation_url", "details", "path", "timestamp", "request_id", "requestid"),
}


def complaint_in(text: str) -> str | None:
    """What the server said, if the whole text is such a reply: XML, JSON or a few words."""
    text = text.strip()
    if text.startswith("<"):  # as S3, Google Cloud Storage and Azure send it
        reply = re.match(r"(?s)(<\?xml[^>]*>\s*)?<Error(Response)?[ >].*?<Code>([^<]*)", text)
        return reply[3] if reply else None
    if text.startswith("{"):
        return _in_json(text) if re.search(_COMPLAINT, text) else None
    return text if len(text) < 300 and re.fullmatch(_PLAIN, text) else None


def _in_json(text: str) -> str | None:
    """Data may have a field named `error` too, so every key must be one that servers use."""
    import json

    try:
        reply = {key.lower(): value for key, value in json.loads(text).items()}
    except (ValueError, RecursionError):
        return None
    if reply.keys() - _MESSAGE_KEYS - _OTHER_KEYS:
        return None
    for key in sorted(reply.keys() & _MESSAGE_KEYS):
        # Some servers wrap the message in an object, or in a list of one.
        held = (
            reply[key][0] if isinstance(reply[key], list) and len(reply[key]) == 1 else reply[key]
        )
        for message in held.values() if isinstance(held, dict) else [held]:
            if isinstance(message, str) and re.search(_COMPLAINT, message):
                return message
    return None
