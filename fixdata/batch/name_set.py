"""A set of names that costs about twelve bytes for each, however long they are."""

from collections import defaultdict
from hashlib import blake2b


class NameSet:
    def __init__(self) -> None:
        self._buckets: defaultdict[int, bytearray] = defaultdict(bytearray)

    def __bool__(self) -> bool:
        return bool(self._buckets)

    def __contains__(self, name: str) -> bool:
        bucket, key = _fingerprint(name)
        return key in self._buckets.get(bucket, b"")

    def add(self, name: str) -> bool:
        """Adds the name, and says whether it is new."""
        bucket, key = _fingerprint(name)
        keys = self._buckets[bucket]
        if key in keys:
            return False
        keys += key
        return True


def _fingerprint(name: str) -> tuple[int, bytes]:
    """A bucket number and a key: 92 bits of hash, enough to tell a billion names apart."""
    digest = blake2b(name.encode(errors="surrogatepass"), digest_size=12).digest()
    return digest[0] << 4 | digest[1] & 15, digest[2:]
