"""The graph's methods for witnesses and verification."""

import os
from collections.abc import Sequence
from typing import Any

from kgraph.clock import system_clock
from kgraph.memories.backup import export, parsing
from kgraph.memories.operations import Memories, read_export, write_export
from kgraph.model import Edge, Memory, Ref
from kgraph.operation import operation
from kgraph.store.witnesses import witness_id
from kgraph.trust import keys, signing, verification


class _Witnessing(Memories):
    trust = operation(keys.trust)
    revoke = operation(keys.revoke)
    witnesses = operation(keys.witnesses)
    verify = operation(verification.verify)
    _verify_text = operation(verification.verify_text)
    _add_signatures = operation(signing.add_signatures)


class Trust(_Witnessing):
    def verify(
        self, manifest: str | os.PathLike[str] | dict[str, Any] | None = None
    ) -> verification.Verification:
        """Check the hash chain of changes, and the signatures in the store or in a manifest.

        Args:
            manifest: A signed export, as a file or as a document. Its signatures are checked in place of the
                store's, and the chain is checked against its signed head, which also finds an end that was cut off.
        """
        if isinstance(manifest, str | os.PathLike):
            return self._verify_text(read_export(manifest), os.fspath(manifest))
        return super().verify(manifest)

    def sign(
        self,
        private_key: str | os.PathLike[str],
        *,
        manifest: str | os.PathLike[str] | None = None,
        only: Sequence[Ref | Edge] | None = None,
    ) -> signing.Signed:
        """Sign memories and edges, which then carry the key's `witness_id`. The key never leaves this process.

        Args:
            private_key: The file that `kgraph.keygen` wrote.
            manifest: An export file to sign. The signatures go into it, and into the store for what is the same
                there. By default, what the store holds now is signed.
            only: These memories and edges, or edge ids; by default all.
        """
        key = keys.private_key_in(private_key)
        text = self._export_text()[0] if manifest is None else read_export(manifest)
        parsed = parsing.parse(text, os.fspath(manifest or "The store"))
        edge_ids = {edge.id for edge in parsed.edges}
        chosen = None
        if only is not None:
            given = [only] if isinstance(only, str | Edge | Memory) else only
            chosen = [
                each.id if isinstance(each, Edge) else each if each in edge_ids else self.get(each).id
                for each in given
            ]
        signed, attestations = signing.sign_document(parsed, key, chosen, system_clock())
        if manifest is not None:
            write_export(manifest, export.as_text(signed))
        edges = sum(each.signature.subject == "edge" for each in attestations)
        witness = witness_id(key.public_key().public_bytes_raw())
        return signing.Signed(witness, len(attestations) - edges, edges, self._add_signatures(attestations))
