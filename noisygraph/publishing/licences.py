"""A licence as the Hugging Face Hub and Croissant want it named."""

import re
from dataclasses import dataclass

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

# From https://huggingface.co/docs/hub/repositories-licenses, without those made for one model.
_ON_THE_HUB = """
    afl-3.0 agpl-3.0 apache-2.0 artistic-2.0 bigcode-openrail-m bigscience-openrail-m bsd
    bsd-2-clause bsd-3-clause bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0
    cc-by-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0
    cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0
    cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0 creativeml-openrail-m ecl-2.0 epl-1.0
    epl-2.0 etalab-2.0 eupl-1.1 gfdl gpl gpl-2.0 gpl-3.0 isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr
    lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1 openrail openrail++ osl-3.0 other pddl
    postgresql unknown unlicense wtfpl zlib
"""
_SPDX_OF_HUB = {
    "c-uda": "c-uda-1.0",
    "lgpl-lr": "lgpllr",
    "odbl": "odbl-1.0",
    "odc-by": "odc-by-1.0",
    "pddl": "pddl-1.0",
}
_HUB_OF_SPDX = {spdx: hub for hub, spdx in _SPDX_OF_HUB.items()}
_IDENTIFIER = re.compile(r"[a-z0-9][a-z0-9.-]*")


def is_address(text: str) -> bool:
    return re.fullmatch(r"https?://[^\s/]+\S*", text) is not None


@dataclass(frozen=True)
class Licence:
    """What the publisher stated: an id of the Hub or of SPDX, an address, or any other text."""

    stated: str

    @property
    def _identifier(self) -> str:
        return self.stated.strip().lower()

    @property
    def address(self) -> str | None:
        """Where the licence can be read, if that is known."""
        if is_address(self.stated):
            return self.stated
        name = _SPDX_OF_HUB.get(self._identifier, self._identifier)
        if not _IDENTIFIER.fullmatch(name) or name.startswith("licenseref-"):
            return None
        try:
            return f"https://spdx.org/licenses/{canonicalize_license_expression(name)}.html"
        except InvalidLicenseExpression:
            return None

    def for_hub(self) -> dict[str, str]:
        """The fields of the card's head. The Hub refuses an id that is not in its list."""
        name = _HUB_OF_SPDX.get(self._identifier, self._identifier)
        if name in _ON_THE_HUB.split():
            return {"license": name}
        named = {"license_name": name if _IDENTIFIER.fullmatch(name) else "custom"}
        return {
            "license": "other",
            **named,
            **({"license_link": self.address} if self.address else {}),
        }

    def for_croissant(self) -> str | dict[str, str]:
        return self.address or {"@type": "sc:CreativeWork", "name": self.stated}
