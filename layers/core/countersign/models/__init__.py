"""Language models behind one small interface. `MODEL` picks the provider, which is imported only then."""

from functools import cache

from countersign.messages import _
from countersign.models.failures import misconfigured
from countersign.models.messages import Model
from countersign.settings import settings


def configured_model() -> Model:
    return _load(settings().model)


@cache
def _load(choice: str) -> Model:
    if choice == "offline":
        from countersign.models.offline import OfflineModel

        return OfflineModel()
    provider, _colon, name = choice.partition(":")
    if provider == "bedrock" and name:
        from countersign.models.bedrock import BedrockModel

        return BedrockModel(name)
    if provider == "openai" and name:
        from countersign.models.openai_compatible import OpenAICompatibleModel

        return OpenAICompatibleModel(name)
    raise misconfigured(_("MODEL must be bedrock:<model id>, openai:<name> or offline."))
