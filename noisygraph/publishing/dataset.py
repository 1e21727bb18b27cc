"""A published folder as a whole."""

from dataclasses import dataclass

from noisygraph.publishing.entry import Entry
from noisygraph.publishing.licences import Licence


@dataclass(frozen=True)
class Dataset:
    """The snapshots, and what the publisher says of them."""

    entries: list[Entry]
    title: str
    license: Licence | None
    credit: str | None
    creator: str | None
    url: str | None

    @property
    def credits(self) -> list[str]:
        """Each credit once: those that the snapshots record, then the publisher's."""
        credits = [*(entry.provenance.credit for entry in self.entries), self.credit]
        return list(dict.fromkeys(filter(None, credits)))

    @property
    def summary(self) -> str:
        sentences = ["Graphs for node classification, as Parquet tables, made with noisygraph."]
        simulated = [entry.folder for entry in self.entries if entry.provenance.simulated]
        if len(simulated) == len(self.entries):
            sentences.append("All of the data is simulated.")
        elif simulated:
            sentences.append(f"These graphs are simulated: {', '.join(simulated)}.")
        if any(entry.figures["noise"] for entry in self.entries):
            is_read = any(entry.provenance.has_file_labels for entry in self.entries)
            sentences.append(
                f"The noise is simulated{', except for labels read from a file' * is_read}. It "
                "comes with its ground truth: every change to features, edges and labels, with its "
                "cause and the earlier value."
            )
        if cleaned := [entry.folder for entry in self.entries if entry.provenance.is_cleaned]:
            sentences.append(f"These graphs were cleaned by a model: {', '.join(cleaned)}.")
        return " ".join(sentences)
