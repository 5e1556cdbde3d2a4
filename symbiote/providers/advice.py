"""A failed request in plain words, with what the owner can do about it. None of it is the service's own text."""

from symbiote.core.models import ProviderError

BY_STATUS = {
    401: "The model's service refused the key. Replace the key in Settings, then send your message again.",
    402: "The model's service wants payment. Add credit to your account there, then send your message again.",
    403: "The key may not use this model. Check your account at the service, or choose another model in Settings.",
    404: "The service does not know this model or address. Check both in Settings.",
    429: "The model's service is limiting requests. Try again in a minute. If that fails, check your credit there.",
}
NO_ANSWER = (
    "The model could not be reached, or its answer broke off. Check that it is running and online, and try again."
)
DOWN = "The model's service is having trouble. Try again in a few minutes, or add a second model in Settings."
REFUSED = "The model's service refused this request. Try other words or a new chat, or check the model in Settings."
NO_SIGHT = "None of your models can see pictures. Add one that can in Settings, or send words only."


def advice_for(error: ProviderError) -> str:
    if error.status is None:
        return NO_ANSWER
    return BY_STATUS.get(error.status, DOWN if error.status >= 500 else REFUSED)
